import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import type { Extension } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { tags } from "@lezer/highlight";

/** CodeMirror in the page's own colours, which follow light and dark by themselves. */
export const theme: Extension = [
  EditorView.theme({
    "&": { backgroundColor: "var(--surface)", color: "var(--text)", fontSize: "var(--size-code)" },
    "&.cm-focused": { outline: "2px solid var(--accent)", outlineOffset: "-2px" },
    ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.6" },
    ".cm-cursor": { borderLeftColor: "var(--text)" },
    ".cm-gutters": { backgroundColor: "var(--surface)", color: "var(--muted)", border: "none" },
    ".cm-activeLine, .cm-activeLineGutter": { backgroundColor: "color-mix(in srgb, var(--muted) 9%, transparent)" },
    ".cm-selectionBackground, &.cm-focused > .cm-scroller > .cm-selectionLayer .cm-selectionBackground": {
      backgroundColor: "color-mix(in srgb, var(--accent) 28%, transparent)",
    },
    ".cm-tooltip, .cm-panels, .cm-foldPlaceholder": {
      backgroundColor: "var(--sunken)",
      color: "var(--text)",
      borderColor: "var(--border-strong)",
    },
    ".cm-button, .cm-textfield": { background: "var(--surface)", minHeight: "0" },
    ".cm-diagnostic": { fontFamily: "var(--sans)", maxWidth: "32rem" },
  }),
  syntaxHighlighting(
    HighlightStyle.define([
      { tag: tags.propertyName, color: "var(--accent)" },
      { tag: [tags.comment, tags.punctuation, tags.meta], color: "var(--muted)" },
    ]),
  ),
];
