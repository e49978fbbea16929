import { fetchPath } from "./server";

/** The part of JSON Schema that says which keys and values there are. */
export interface Schema {
  $ref?: string;
  description?: string;
  type?: string[];
  enum?: string[];
  properties?: Record<string, Schema>;
  definitions?: Record<string, Schema>;
  items?: Schema;
  allOf?: Schema[];
  anyOf?: Schema[];
}

export interface Key {
  name: string;
  description: string;
}

let loading: Promise<Schema> | undefined;

/** The spec's schema. While it can't be fetched it is empty, and the next call tries again. */
export function loadSchema(): Promise<Schema> {
  loading ??= fetchPath("/spec.schema.json")
    .then((response) => (response.ok ? (response.json() as Promise<Schema>) : Promise.reject(new Error(response.statusText))))
    .catch(() => {
      loading = undefined;
      return {};
    });
  return loading;
}

/** The parser takes a key or a fixed value in any letter case, and with any of . _ - between its words. */
export function sameWord(a: string, b: string): boolean {
  const bare = (word: string): string => word.replace(/[._-]/g, "").toLowerCase();
  return bare(a) === bare(b);
}

function follow(root: Schema, reference: string): Schema {
  const steps = reference.split("/").slice(1);
  let found = root;
  while (steps.length > 0) {
    const [kind, name = ""] = steps.splice(0, 2);
    found = (kind === "definitions" ? found.definitions : found.properties)?.[name] ?? {};
  }
  return found;
}

/** A schema with all that it refers to or combines. A list counts as its items. */
function forms(root: Schema, schema: Schema): Schema[] {
  const parts = [schema.$ref ? follow(root, schema.$ref) : [], schema.items ?? [], schema.allOf ?? [], schema.anyOf ?? []].flat();
  return [schema, ...parts.flatMap((part) => forms(root, part))];
}

function properties(schemas: Schema[]): [string, Schema][] {
  return schemas.flatMap((schema) => Object.entries(schema.properties ?? {}));
}

function formsAt(root: Schema, path: string[]): Schema[] {
  return path.reduce((outer, key) => properties(outer).flatMap(([name, inner]) => (sameWord(name, key) ? forms(root, inner) : [])), [root]);
}

export function keysAt(root: Schema, path: string[]): Key[] {
  return properties(formsAt(root, path)).map(([name, schema]) => ({
    name,
    description: forms(root, schema).find((form) => form.description)?.description ?? "",
  }));
}

export function valuesAt(root: Schema, path: string[]): string[] {
  const values = formsAt(root, path).flatMap((form) => form.enum ?? (form.type?.join() === "boolean" ? ["true", "false"] : []));
  return [...new Set(values)];
}
