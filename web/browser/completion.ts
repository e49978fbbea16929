import type { Completion, CompletionContext, CompletionResult } from "@codemirror/autocomplete";
import { yamlLanguage } from "@codemirror/lang-yaml";
import type { Text } from "@codemirror/state";
import { keysAt, loadSchema, type Schema, sameWord, valuesAt } from "./specschema";

/** What stands before the cursor: spaces and a dash, perhaps a key and the start of a [list, and the start of a word. */
const typed = /^( *(?:- +)?)(?:([\w.-]+): +(?:\[(?:[\w -]*,)* *)?)?(\w[\w.-]*|)$/;
const keyed = /^( *(?:- +)?)([\w.-]+):/;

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

function optionsAt(schema: Schema, above: string[], key: string | undefined, colon: string): Completion[] {
  const values = valuesAt(schema, key === undefined ? above : [...above, key]).map((label) => ({ label }));
  const keys = key === undefined ? keysAt(schema, above) : [];
  return [...values, ...keys.map(({ name, description }) => ({ label: `${name}:`, apply: name + colon, info: description }))];
}

async function complete({ state, pos, explicit }: CompletionContext): Promise<CompletionResult | null> {
  const line = state.doc.lineAt(pos);
  const [, indent, key, word] = typed.exec(line.text.slice(0, pos - line.from)) ?? [];
  const rest = line.text.slice(pos - line.from);
  if (indent === undefined || word === undefined || (word === "" && !explicit) || /^[\w.-]/.test(rest)) {
    return null;
  }
  const options = optionsAt(await loadSchema(), keysAbove(state.doc, line.number, indent.length), key, /^ *:/.test(rest) ? "" : ": ");
  // A value that is whole needs no list, which would take the Enter that follows it.
  const whole = (text: string): boolean => options.some(({ label }) => sameWord(label, text));
  // Without validFor, each key turns the open list off until it is asked for again, and a click or Enter is lost.
  return whole(word) ? null : { from: pos - word.length, options, validFor: (text) => /^\w[\w.-]*$/.test(text) && !whole(text) };
}

/** Offers the keys and fixed values that the spec's JSON Schema has at the cursor. */
export const completion = yamlLanguage.data.of({ autocomplete: complete });
