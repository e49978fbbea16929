import { yaml } from "@codemirror/lang-yaml";
import { linter, lintGutter } from "@codemirror/lint";
import { StateEffect } from "@codemirror/state";
import { basicSetup, EditorView } from "codemirror";
import { completion } from "./completion";
import { forgetDraft, keepDraft, keptDraft } from "./drafts";
import { type Finding, Marks } from "./marks";
import { fetchPath } from "./server";
import { theme } from "./theme";

const typingPauseMs = 350;

/** The same text has other errors in another scope. */
const scopeChanged = StateEffect.define<null>();

function part<T extends HTMLElement>(form: HTMLFormElement, selector: string): T {
  const element = form.querySelector<T>(selector);
  if (!element) {
    throw new Error(`the editor has no ${selector}`);
  }
  return element;
}

/** Puts CodeMirror over the textarea, which stays what the form sends. */
export function startEditor(form: HTMLFormElement): void {
  const textarea = part<HTMLTextAreaElement>(form, "#text");
  const base = part<HTMLInputElement>(form, "[name=base]");
  // A name can pass to another spec, so a draft goes by the id. Each template of a new spec keeps its own.
  const spec = part<HTMLInputElement>(form, "[name=spec_id], [name=template]").value;
  restoreDraft(form, spec, textarea, base);

  const marks = new Marks();
  const refreshPreview = previewer(form, (pane) => marks.showBreaches(view, pane));
  const view: EditorView = new EditorView({
    doc: textarea.value,
    extensions: [
      basicSetup,
      yaml(),
      completion,
      theme,
      lintGutter(),
      linter(async ({ state }) => marks.withMistakes(state.doc, await check(form)), {
        delay: typingPauseMs,
        needsRefresh: (update) => update.transactions.some((t) => t.effects.some((effect) => effect.is(scopeChanged))),
      }),
      EditorView.cspNonce.of(document.querySelector("script")?.nonce ?? ""),
      EditorView.contentAttributes.of({ "aria-label": "The spec's YAML", tabindex: "0" }),
      EditorView.updateListener.of((update) => {
        if (update.docChanged) {
          textarea.value = update.state.doc.toString();
          keepDraft(spec, { base: base.value, text: textarea.value });
          refreshPreview();
        }
      }),
    ],
  });
  textarea.after(view.dom);
  textarea.hidden = true;
  // A draft that came back has other lines.
  if (Number(form.dataset.startLine) > 0 && textarea.value === textarea.defaultValue) {
    showLine(view, Number(form.dataset.startLine));
  }

  const filter = part(form, "[name=q]");
  filter.addEventListener("input", refreshPreview);
  // Enter in a field presses the form's first button, which saves.
  filter.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  part(form, "[name=cluster]").addEventListener("change", refreshPreview);
  form.querySelector("#scope")?.addEventListener("input", () => {
    view.dispatch({ effects: scopeChanged.of(null) });
    refreshPreview();
  });
  part(form, "#cancel").addEventListener("click", () => forgetDraft(spec));
  part(form, "#preview").addEventListener("click", (event) => goToLine(view, event));
  form.addEventListener("submit", (event) => {
    if (event.submitter?.id !== "use-template") {
      keepDraft(spec, { base: base.value, text: textarea.value });
    }
    refuseOversize(form, textarea, event);
  });
  refreshPreview();
}

function say(form: HTMLFormElement, message: string): void {
  const notice = part(form, "#editor-notice");
  notice.textContent = message;
  notice.hidden = false;
}

function restoreDraft(form: HTMLFormElement, spec: string, textarea: HTMLTextAreaElement, base: HTMLInputElement): void {
  const draft = keptDraft(spec);
  if (form.dataset.fresh === undefined) {
    keepDraft(spec, { base: base.value, text: textarea.value });
  } else if (draft && draft.text !== textarea.defaultValue) {
    // With the draft's own base, the save merges whatever others have saved since.
    textarea.value = draft.text;
    base.value = draft.base;
    say(form, "This is the text that you had not saved in this tab. Cancel discards it.");
  }
}

/** Stops a form that the server would cut off before it could send the text back. */
function refuseOversize(form: HTMLFormElement, textarea: HTMLTextAreaElement, event: SubmitEvent): void {
  const limit = Number(form.dataset.maxBytes);
  const upload = part<HTMLInputElement>(form, "[name=file]");
  const file = upload.files?.[0];
  if ((file?.size ?? 0) > limit || new Blob([textarea.value]).size > limit) {
    event.preventDefault();
    upload.value = "";
    say(form, `${file?.name ?? "The text"} is larger than the limit of ${limit / 2 ** 20} MiB. Split it into several specs.`);
  }
}

async function post(form: HTMLFormElement, path: string, signal?: AbortSignal): Promise<Response> {
  const body = new FormData(form);
  body.delete("file");
  const response = await fetchPath(path, { method: "POST", body, signal });
  if (response.status === 401 || response.status === 403) {
    throw new Error("your session has ended. Reload the page: the text is kept");
  }
  if (!response.ok) {
    throw new Error(`the console answered ${response.status} ${response.statusText}`);
  }
  return response;
}

async function check(form: HTMLFormElement): Promise<Finding[]> {
  try {
    return (await (await post(form, "/editor/check")).json()) as Finding[];
  } catch {
    // The preview pane says why the console can't be asked.
    return [];
  }
}

/** Returns a function that renews the preview once typing has paused. A newer request ends an older one. */
function previewer(form: HTMLFormElement, loaded: (pane: HTMLElement) => void): () => void {
  const pane = part(form, "#preview");
  let timer = 0;
  let request = new AbortController();

  async function load(signal: AbortSignal): Promise<void> {
    try {
      pane.innerHTML = await (await post(form, "/editor/preview", signal)).text();
    } catch (error) {
      if (signal.aborted) {
        return;
      }
      const note = document.createElement("p");
      note.className = "diff-note";
      note.textContent = `No preview: ${error instanceof Error ? error.message : String(error)}.`;
      pane.replaceChildren(note);
    }
    loaded(pane);
    pane.ariaBusy = "false";
  }

  return () => {
    clearTimeout(timer);
    request.abort();
    request = new AbortController();
    pane.ariaBusy = "true";
    timer = setTimeout(load, typingPauseMs, request.signal);
  };
}

function goToLine(view: EditorView, event: MouseEvent): void {
  const line = event.target instanceof HTMLElement ? Number(event.target.dataset.line) : 0;
  if (line > 0) {
    event.preventDefault();
    showLine(view, line);
  }
}

function showLine(view: EditorView, line: number): void {
  const { doc } = view.state;
  const anchor = doc.line(Math.min(line, doc.lines)).from;
  view.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: "center" }) });
  view.focus();
}
