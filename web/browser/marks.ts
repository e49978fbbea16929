import { type Diagnostic, setDiagnostics } from "@codemirror/lint";
import type { Text } from "@codemirror/state";
import type { EditorView } from "codemirror";

export interface Finding {
  severity: "error" | "warning" | "note";
  message: string;
  line: number;
  column: number;
}

/** Joins the text's own mistakes, which come at once, with the breaches of policies, which wait for a cluster. */
export class Marks {
  private mistakes = new WeakMap<Text, Finding[]>();
  private breaches = new WeakMap<Text, Finding[]>();

  withMistakes(doc: Text, mistakes: Finding[]): Diagnostic[] {
    this.mistakes.set(doc, mistakes);
    return this.of(doc);
  }

  /** Takes the breaches from the preview of the text that the view has now. */
  showBreaches(view: EditorView, preview: HTMLElement): void {
    const rows = [...preview.querySelectorAll<HTMLElement>("[data-breach]")];
    const breaches = rows.flatMap((row) => (row.dataset.breach ? [JSON.parse(row.dataset.breach) as Finding] : []));
    this.breaches.set(view.state.doc, breaches);
    view.dispatch(setDiagnostics(view.state, this.of(view.state.doc)));
  }

  private of(doc: Text): Diagnostic[] {
    return [...(this.mistakes.get(doc) ?? []), ...(this.breaches.get(doc) ?? [])].map((finding) => diagnostic(doc, finding));
  }
}

/** Marks the word at a finding's place. Its column counts characters, where JavaScript counts UTF-16 units. */
function diagnostic(doc: Text, finding: Finding): Diagnostic {
  const line = doc.line(Math.min(finding.line, doc.lines));
  const before = [...line.text].slice(0, finding.column - 1).join("").length;
  const word = /^[^\s,\]}]*[^\s,\]}:]/.exec(line.text.slice(before))?.[0] ?? "";
  return {
    from: line.from + before,
    to: line.from + before + word.length,
    severity: finding.severity === "note" ? "info" : finding.severity,
    message: finding.message,
  };
}
