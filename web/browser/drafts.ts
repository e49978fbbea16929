// An unsaved text is kept for as long as its tab, so that a reload or an ended session doesn't lose it.

import { prefix } from "./server";

export interface Draft {
  base: string;
  text: string;
}

// Two consoles on one host share the storage.
const lastEdited = `last-edited${prefix}`;

function key(spec: string): string {
  return `draft${prefix} ${spec}`;
}

export function keepDraft(spec: string, draft: Draft): void {
  try {
    sessionStorage.setItem(key(spec), JSON.stringify(draft));
    sessionStorage.setItem(lastEdited, spec);
  } catch {
    // The text is larger than the storage, and an older one must not come back in its place.
    forgetDraft(spec);
  }
}

export function keptDraft(spec: string): Draft | null {
  return JSON.parse(sessionStorage.getItem(key(spec)) ?? "null") as Draft | null;
}

export function forgetDraft(spec: string): void {
  sessionStorage.removeItem(key(spec));
}

/** For the page that follows a save. */
export function forgetSavedDraft(): void {
  const spec = sessionStorage.getItem(lastEdited);
  if (spec !== null) {
    forgetDraft(spec);
  }
  const url = new URL(location.href);
  url.searchParams.delete("saved");
  history.replaceState(null, "", url);
}
