# The shop's own topics, which were there before the console.
clusters: [prod]

topics:
  - name: storefront.page-views
    partitions: 8 # was 6
  - name: storefront.searches
    disabled: true # the new search service keeps its own log
  - name: analytics.sessions
    others:
      retention.ms: 604800000 # 7 days, down from 45
      max.message.bytes: 16384
