// The console may be under a path prefix. Scripts reach it only through this file, with paths that lack the prefix.

/** The prefix, or "". Every script is served from static/bundle/ below it. */
export const prefix = new URL("../..", import.meta.url).pathname.slice(0, -1);

export function fetchPath(path: string, options?: RequestInit): Promise<Response> {
  return fetch(prefix + path, options);
}

/** Shows another page in place of this one. */
export function replacePage(path: string): void {
  location.replace(prefix + path);
}
