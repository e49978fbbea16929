# The prose of the OpenAPI document. All else in it comes from the registered operations and their types.
about: |-
  Send a token as `Authorization: Bearer TOKEN`. It acts as its owner, with the grants that they have at each call. What those don't cover answers as if it weren't there.

  Bodies and answers are JSON unless an operation says otherwise. An unknown field in a body is refused; an answer may gain fields.

  A page of a list is `{"items": [...], "next": "..."}`. Pass `next` as `cursor` until it is empty. A fact that can't be read is null, never zero.

  An error is an RFC 9457 problem, as `application/problem+json`.

statuses:
  400: The body is not JSON
  401: The token is missing, unknown, expired or revoked
  403: Your role is too low, a name is outside your grants, the change is your own, or your password is wrong
  404: There is no such thing within your grants
  409: Its state doesn't allow this, such as a change that is unapproved, unconfirmed, blocked or no longer open
  412: The revision that you started from is not the latest
  413: A spec is over 64 MiB, or another body over 1 MiB
  422: The input is invalid. For a spec, the problem has the first error's `line` and `column`, and all of them in `errors`
  429: There were too many failed attempts, or too many reads at once
  502: The cluster or its registry can't be read, or doesn't let the console list this

# An operation's first sentence is its summary.
groups:
  - name: Specs
    about: A spec is a named YAML text. Each save is a revision, and changes nothing on any cluster.
    operations:
      list-specs: List specs. Each comes as its latest revision without the text, archived ones too.
      get-spec: Read a revision with its text.
      put-spec: Save a revision. It takes an editor. A text equal to the latest makes no revision.
      list-revisions: List a spec's revisions. The newest comes first.
      diff-revisions: Compare two revisions.
      restore-revision: Save an earlier text as the next revision.
      rename-spec: Rename a spec. It keeps its history, its changes and what it owns.
      set-scope: Set a spec's scope. Your grants must cover the old one and the new, which must hold all that the spec declares and owns.
      archive-spec: Archive a spec. That withdraws its open changes. It keeps what it owns.
      unarchive-spec: Bring back an archived spec.
      list-spec-items: List what can be moved out of a spec.
      preview-spec-move: Preview a move to another spec. It saves nothing.
      move-spec-items: Move items to another spec. It saves a revision of each, and hands over what the source owns of them.
      list-deployments: List which revision is applied where.
  - name: Drafts
    about: These work out the text of a spec, and save nothing. Save it with `PUT /specs/{name}`.
    operations:
      list-templates: List the texts that a new spec can start from.
      check-text: Check a text without a cluster. Its mistakes come as findings, with the status 200.
      convert-csv: Convert a CSV file of topics or ACLs to a spec. One bad line refuses the whole file.
      map-clusters: Replace the names that a text has for clusters.
      merge-text: Merge a text with the revisions saved since its base. Use it after a save has answered 412.
      draft-stream: Write a stream into a spec's text.
      draft-stream-deletion: Mark a stream as disabled in its spec's text. Applying that deletes the stream; what it copied stays.
      draft-way-back: Write the streams that lead back from a cut-over.
  - name: Changes
    about: A change is a stored plan with its author, reason and approvals. Only applying one writes to a cluster.
    operations:
      plan: Plan a text or a revision. It reads the cluster afresh, tells the consequences and stores nothing. A viewer may plan a spec that exists; a new one takes an editor.
      get-inbox: List the changes that wait for you.
      list-changes: List changes. The newest comes first, and none has its plan.
      propose: Propose a revision to a cluster. A plan with no steps, or with an error finding, is a change too.
      get-change: Read a change. While it waits, its consequences are those of now.
      get-change-diff: Read a change's two-column diff.
      approve: Approve a change. Nobody approves their own, and another digest gets 409.
      comment: Comment on a change.
      reject: Reject a change. It takes a comment.
      withdraw: Withdraw a change.
      apply: Start to apply a change. Poll it until its `state` is not `applying`. It ends as `stale`, with nothing written, if the plan would differ now.
      emergency: Apply a change without its approvals. It takes an admin, and an approver's review afterwards.
      review: Review an emergency apply.
      throttle-move: Change the rate of a running move of replicas.
      cancel-move: Cancel a move of replicas. Poll until `state` is not `applying`.
      give-up-move: Stop following a move that can't be cancelled. It takes an admin.
      plan-revert: Plan the revert of an applied change. It stores nothing.
      revert: Propose the revert of an applied change. It gets 409 if that has no steps, is blocked, has extras that you didn't accept, or has another fingerprint.
      get-history: Read an object's history. The newest entry comes first.
  - name: Promotion
    about: Comparing two clusters, and proposing to one what is applied on the other.
    operations:
      compare-specs: Compare the revisions on two clusters.
      compare-objects: Compare what two clusters hold.
      list-promotions: List the promotions that you can propose.
      promote: Propose a revision that is applied on another cluster.
  - name: Clusters
    about: Editing takes an admin of everything, and a cluster that isn't in the configuration file. No answer has a secret.
    operations:
      list-clusters: List clusters as they were last seen. It contacts none.
      get-cluster: Contact a cluster, and describe it.
      refresh-cluster: Read one of a cluster's lists again. Lists of brokers, groups, subjects and ACLs otherwise come from a recent read.
      add-cluster: Add a cluster. It needn't answer yet.
      test-connection: Try client properties for a new cluster. A connection that fails is no error.
      get-cluster-settings: Read a cluster's settings.
      test-cluster: Try new client properties for a cluster. Its stored secrets fill in as they would for saving.
      set-connection: Replace a cluster's client properties. They may leave out the stored secrets, unless they change where or how those are sent.
      rotate-login: Replace the console's user name and password. The new ones must work.
      set-authorizer: Say how a cluster's authorizer is set. That fills in what its brokers don't tell, and changes nothing on them.
      set-approvals: Set the approvals that a change needs. A lower number is a request until another admin confirms it; the present one drops that request.
      confirm-approvals: Confirm another admin's request for fewer approvals.
      confirm-cluster-id: Let a name stand for the other cluster that it answers as. What specs own stays with the old id.
      remove-cluster: Forget how to reach a cluster. Nothing is written to it.
      export-cluster: Export a cluster as a spec.
      list-policies: List the policies that hold on a cluster.
  - name: Topics
    about: Topics, brokers and quotas as a cluster has them. Specs change them.
    operations:
      list-topics: List topics. They are read now, and come by name.
      get-topic: Read a topic's partitions and configs.
      list-brokers: List brokers, with the cluster's figures.
      get-broker: Read a broker's configs.
      list-quotas: List quotas. It takes a grant with no prefix.
  - name: Messages
    about: Reading and writing records are rights of their own, and each use is audited.
    operations:
      list-messages: Read a page of records. Polling with `after` follows the topic.
      get-message: Read one record.
      download-message: Download a record's key or value.
      get-example: Make an example of a key or value from its schema. It takes the right to write test records.
      produce-message: Write a test record. It gets 409 if `confirm` must be the topic's name or the `Idempotency-Key` was used before, 422 if the broker refuses, and 502 if the outcome is in doubt.
      begin-search: Start a search of a topic. Poll it at least every 20 seconds, or it stops.
      get-search: Read how a search stands.
      cancel-search: Cancel a search.
      continue-search: Search what a bound left unread. That is a new search.
  - name: Groups
    about: Consumer groups. Percent-encode a group's name, slashes included.
    operations:
      list-groups: List groups with their lag.
      get-group: Read a group's members and offsets, and the streams and changes that touch it.
      preview-group-reset: Preview a reset of a group's offsets.
      reset-group: Propose a reset of a group's offsets.
      preview-group-deletion: Preview the offsets that deleting a group would lose.
      delete-group: Propose to delete a group.
      get-change-offsets: Read the offsets that a change moves.
  - name: Schemas
    about: A cluster's Schema Registry. Specs change its subjects.
    operations:
      list-subjects: List subjects with their latest versions.
      get-subject: Read a version of a subject.
      diff-subject: Compare two versions of a subject.
      get-schema: Read a schema by its id.
      get-registry: Read how a registry is reached. It takes an admin of everything, as do the other operations on these settings.
      set-registry: Set how a registry is reached. It needn't answer yet.
      test-registry: Try settings for a registry. A connection that fails is no error.
      remove-registry: Forget how to reach a registry.
  - name: Access
    about: What a cluster's ACLs allow, and whether a client gets in.
    operations:
      ask-access: Ask whether a principal may do an operation or a job. The ACLs are read now.
      offer-access: Work out the least ACLs that would allow it.
      propose-access: Propose those ACLs. It adds them to a spec and opens a change of them alone, or gives the one that is open.
      list-acls: List ACL bindings with their owners.
      list-principals: List the principals that ACLs name.
      get-principal: Read all that a principal can do.
      get-resource: Read who can do what to a resource.
      check-hygiene: List the bindings that are open to everyone, overridden, covered or of no use.
      list-listeners: List where a client can be checked.
      get-client-settings: Write ready settings for a client.
      check-client: Connect with a client's credentials. They are kept nowhere. A client that fails is no error, but after five the checks are slowed.
  - name: Credentials
    about: SCRAM users and delegation tokens on a cluster. Each write is a change, to approve and apply as any other.
    operations:
      list-users: List SCRAM users.
      create-user: Propose a SCRAM user. Its password is made at apply.
      rotate-user: Propose a new password for a SCRAM user.
      delete-user: Propose to delete a SCRAM user.
      list-delegation-tokens: List delegation tokens.
      create-delegation-token: Propose a delegation token.
      renew-delegation-token: Propose to renew a delegation token.
      expire-delegation-token: Propose to expire a delegation token.
      collect-secret: Collect the password or HMAC that a change made. Only the person who applied it gets it, and only once.
  - name: Drift
    about: Where a cluster differs from what was applied, and what no spec owns.
    operations:
      list-drift: List each cluster's drift, from the last checks.
      check-drift: Check a cluster for drift now. No items means no drift only if `complete` is true.
      preview-drift-put-back: Preview putting drift back.
      drift-put-back: Propose to put drift back.
      preview-drift-adopt: Preview adopting drift into the spec.
      drift-adopt: Propose to adopt drift into the spec.
      list-unmanaged: List the objects that no spec owns.
      export-unmanaged: Export them as a spec.
  - name: Streams
    about: Mirror streams and their workers. Specs make and delete streams.
    operations:
      list-streams: List streams.
      get-stream: Read a stream with its partitions.
      get-stream-history: Read a stream's rates, lags and errors over time.
      pause-stream: Pause a stream or some partitions. Workers get 3 seconds to drain; poll until `pending` is empty.
      resume-stream: Resume a stream or some partitions.
      stop-stream: Stop a stream.
      reset-stream: Say where halted partitions go on.
      get-readiness: Read how ready a stream is for a cut-over. That takes 2 seconds or more.
      cut-over-stream: Propose a cut-over.
      reopen-stream: Propose to reopen a stream that is cut over.
      list-workers: List workers. The console's own engine comes first.
      forget-worker: Forget a worker that is silent or gone. It takes an admin of everything.
  - name: People
    about: People, teams and grants take an admin of everything. Whatever would leave no such admin is refused.
    operations:
      list-people: List people.
      invite-person: Add a person. The answer has a link with which they choose a password.
      get-person: Read a person's grants and tokens.
      reset-password: Reset a person's password. That ends their sessions, and gives a new link. Their tokens stay.
      disable-person: Disable a person. That ends their sessions, tokens and links for good.
      enable-person: Enable a person again.
      get-sso: Read the settings of single sign-on, and who waits to be let in. It asks the provider whether it answers.
      admit-identity: Add a person for an identity that waits.
      link-identity: Link an identity to a local person. Their password ends. If the identity had a person of its own, that account is disabled, and counts as theirs in reviews.
      forget-identity: Dismiss an identity that waits, or unlink one. Unlinking ends the person's sessions, tokens and grants from groups.
      list-teams: List teams with their members and grants.
      add-team: Add a team.
      get-team: Read a team.
      delete-team: Delete a team and its grants.
      add-member: Put a person in a team.
      remove-member: Take a person out of a team.
      list-grants: List grants.
      add-grant: Give a grant to a person or a team.
      withdraw-grant: Withdraw a grant. Proposals and approvals that rested on it stop counting.
  - name: Tokens
    about: Your own account, and tokens. Making a credential takes your password too, so that a leaked token can't make one that outlasts it.
    operations:
      get-account: Read your own grants and tokens.
      change-password: Change your password. That ends your sessions.
      create-token: Make a token for yourself.
      list-tokens: List everyone's tokens. It takes an admin of everything.
      revoke-token: Revoke a token. Only an admin of everything may revoke someone else's.
      list-worker-tokens: List the tokens for workers. It takes an admin of everything, as do making and revoking one.
      create-worker-token: Make a token for workers.
      revoke-worker-token: Revoke a token for workers. They drain and exit when they next reach the console.
  - name: Audit
    about: The hash-chained log of who did what, as far as your grants cover it.
    operations:
      search-audit: Search the audit log. The newest entry comes first.
      export-audit: Export every entry that a search finds. The answer is streamed, and the connection is broken off if it can't be finished.
      verify-audit: Check the whole hash chain.
  - name: Webhooks
    about: These take an admin of everything. No answer has a webhook's URL or secret.
    operations:
      list-webhooks: List webhooks with their counts.
      test-webhook: Send a test message. It answers once that has been tried, or after 3 seconds.
      list-deliveries: List deliveries. The newest comes first.
      retry-delivery: Try a delivery again. It gets 409 if that has arrived, or its webhook is gone.
  - name: Console
    about: The console as a whole.
    operations:
      search: Search every kind of object by name. Exact matches come first.
      get-openapi: Read this API's OpenAPI document. It takes no token.

# These hold wherever a parameter has no description of its own. A path's is found by the segment before it too.
parameters:
  cursor: The `next` of the page before
  limit: The most items on a page
  q: A part of the name, in any letter case
  clusters/name: The cluster's name
  specs/name: The spec's name
  streams/name: The stream's name
  people/name: The person's name
  teams/name: The team's name
  webhooks/name: The webhook's name
  topics/topic: The topic's name
  groups/group: The group's name, percent-encoded
  changes/id: The change's number
  brokers/id: The broker's id
  schemas/id: The schema's id
  searches/id: The search's id
  workers/id: The worker's id
  deliveries/id: The delivery's id
  grants/id: The grant's id
  identities/id: The identity's id
  tokens/id: The token's id
  worker-tokens/id: The token's id

# Types of this package describe their fields in doc tags. These are the types that it shares with others.
fields:
  kafka.Finding:
    severity: An error keeps a change from being applied
    line: Its place in the spec's text, if it has one
    ground: "`consequence` for what a step would do, `policy` for a breach, or what else it rests on"
    rule: The name of the policy that is breached
    subject: The topic or resource that it is about
    owner: The other spec that it names
    streams: The streams that it is about, with spaces between them
    brief: What a reader with fewer grants is told
  kafka.ACL:
    pattern: LITERAL, or PREFIXED for all names that start with this one
    host: An IP address, or `*`
  kafka.QuotaEntity:
    foreign: In words, the parts that Apache Kafka wouldn't take
  plan.Field:
    before: Missing if the field has no value now
    after: Missing if it will have none of its own
  plan.Value:
    inherited: The value comes from the broker, and is not set on the topic
  plan.Options:
    release: Keep on the cluster the overrides, ACLs, quotas and compatibility levels that the spec owns and no longer declares
    recreate: "Topics with `recreate: true` to replace although their shape is right"
    throttle: Bytes a second for each broker while replicas are copied, or 0 for no limit. The cluster's by default
  audit.Record:
    via: "`browser`, `token`, `command`, `console` or `anonymous`"
    outcome: Whether it was done, refused or failed
    change: 0 for an entry that belongs to none
    before: The values that it replaced
    hash: Its link in the chain
  message.Message:
    timestamp: In milliseconds since 1970, or -1 if there is none
    append_time: The timestamp is the broker's
    header_count: How many headers it has, of which `headers` are the first. -1 if that is unknown
    transaction: Marks a record of an aborted or open transaction
    unreadable: Why the offsets from `offset` to `through` can't be read. Such an item stands for all of them
  serde.Value:
    "null": Set for a null, which differs from an empty value
    format: What the bytes were read as
    size: The number of bytes that were stored
    schema_id: The id that the record names, even if it won't decode
    message: The full name of the Protobuf message or the Avro record
    guess: Another format fits the bytes as well; `note` says which
    cut: The text is only a beginning; `note` says why
    problem: Why the bytes won't decode
  message.Field:
    format: How to encode the text, such as `string`, `json`, `long` or `registry`
    subject: The schema's subject, for `registry`
    message: One of a Protobuf schema's; its first by default
  kafka.CutOver:
    phase: "`draining`, `stopping` or `done`"
    time: When the phase began
  kafka.TurningPoint:
    topic: The copy
    origin: The topic that it is a copy of
    ends: Its end offsets, by partition
  plan.Concern:
    kind: "`trouble`, `doubt`, `traffic` or `caveat`"
  plan.SchemaIDs:
    ids: "Each with its `fit`: `same`, `missing`, `other` or `unknown`"
    no_registry: The destination has none, so every id is missing
    unknown: Why some ids weren't found or compared
    unsampled: Why some topics' records weren't looked at
