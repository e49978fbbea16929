import type { CompletionContext, CompletionResult } from "@codemirror/autocomplete";
import { yamlLanguage } from "@codemirror/lang-yaml";
import type { Text } from "@codemirror/state";

const lists = ["topics", "acls", "streams", "quotas", "schemas", "defaults", "expectations", "clusters"];
const entryKeys = ["subject", "type", "compatibility", "schema", "references", "clusters", "disabled"];
const referenceKeys = ["name", "subject", "version"];
const values = new Map([
  ["type", ["avro", "json", "protobuf"]],
  ["compatibility", ["BACKWARD", "BACKWARD_TRANSITIVE", "FORWARD", "FORWARD_TRANSITIVE", "FULL", "FULL_TRANSITIVE", "NONE"]],
  ["disabled", ["true", "false"]],
]);

/** What stands before the cursor: spaces and a dash, perhaps a key, and the start of a word. */
const typed = /^( *(?:- +)?)(?:([\w-]+): +)?(\w*)$/;
const keyed = /^( *(?:- +)?)([\w-]+):/;

/** The keys that a line is nested under, outermost first. */
function keysAbove(doc: Text, line: number, column: number): string[] {
  const keys: string[] = [];
  for (let number = line - 1; number > 0 && column > 0; number--) {
    const [, indent, key] = keyed.exec(doc.line(number).text) ?? [];
    if (indent !== undefined && key !== undefined && indent.length < column) {
      keys.unshift(key);
      column = indent.length;
    }
  }
  return keys;
}

function wordsFor(path: string, key: string | undefined): string[] {
  if (key !== undefined) {
    return (path === "schemas" && values.get(key)) || [];
  }
  const keys = new Map([["", lists], ["schemas", entryKeys], ["schemas references", referenceKeys]]).get(path);
  return keys?.map((name) => `${name}: `) ?? [];
}

function complete({ state, pos, explicit }: CompletionContext): CompletionResult | null {
  const line = state.doc.lineAt(pos);
  const [, indent, key, word] = typed.exec(line.text.slice(0, pos - line.from)) ?? [];
  if (indent === undefined || word === undefined || (word === "" && !explicit)) {
    return null;
  }
  const words = wordsFor(keysAbove(state.doc, line.number, indent.length).join(" "), key);
  // A word that is whole needs no list, which would take the Enter that follows it.
  if (words.some((whole) => whole.toLowerCase() === word.toLowerCase())) {
    return null;
  }
  return { from: pos - word.length, options: words.map((apply) => ({ label: apply.trim(), apply })) };
}

/** Offers a document's keys, and the keys and fixed values of its schemas. */
export const completion = yamlLanguage.data.of({ autocomplete: complete });
