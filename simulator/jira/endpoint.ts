import type { Reply, Request } from '../server';
import type { Issues, Version } from './issues';
import { parseJql, type Query } from './jql';
import type { Renderer } from './render';

/** A request, with who made it and what it may see. */
export interface Call extends Request {
  issues: Issues;
  render: Renderer;
  user: string | undefined;
  /** False for an anonymous caller of a private site, to whom everything seems not to exist. */
  canBrowse: boolean;
  /** How far the search index of the node that answers is behind. */
  behind: number;
  /** The most rows that a search returns. */
  pageCap: number;
}

export type Endpoints = Record<string, (call: Call) => Reply>;

/** Thrown to answer with Jira's usual error body. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    readonly messages: string[],
  ) {
    super(messages.join(' '));
  }
}

export function parse({ issues, user }: Call, jql: unknown): Query {
  try {
    return parseJql(String(jql ?? ''), issues, user);
  } catch (error) {
    throw new Refusal(400, [(error as Error).message]);
  }
}

/** The matches in order of creation. Ties come in any order unless the query also sorts by id. */
export function search(call: Call, query: Query, reconciled: readonly string[] = []): Version[] {
  const { issues, behind, canBrowse } = call;
  const time = Date.now() - behind;
  const found: Version[] = [];
  for (const id of canBrowse ? (query.ids ?? issues.versions.keys()) : []) {
    const version = reconciled.includes(id) ? issues.live(id) : issues.indexed(id, time);
    if (version && !version.fields.archiveddate && query.matches(version)) found.push(version);
  }
  const tie = query.order.includes('id') ? (a: Version, b: Version) => +a.id - +b.id : () => Math.random() - 0.5;
  return found.sort((a, b) => a.created - b.created || tie(a, b));
}

export function issueOf({ issues, canBrowse, path }: Call): Version {
  const version = canBrowse && issues.live(/issue\/(\d+)/.exec(path)?.[1] ?? '');
  if (version) return version;
  throw new Refusal(404, ['Issue Does Not Exist']);
}

export function stringsOf(value: unknown): string[] {
  return [value ?? []].flat().flatMap((each) => String(each).split(','));
}

export function threadEndpoint(field: 'comment' | 'worklog', most: number): Endpoints[string] {
  return (call) => {
    const startAt = most === Infinity ? 0 : Number(call.query.get('startAt'));
    return { body: call.render.thread(field, issueOf(call)[field], startAt, most) };
  };
}
