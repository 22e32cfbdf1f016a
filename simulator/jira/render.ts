import { omit, pick } from 'es-toolkit';
import { isObject, type JsonObject } from '../../lambda/issue';
import type { Entry, Issues, Post, Version } from './issues';
import { DEVELOPMENT, SITE } from './values';

export interface View {
  fields: readonly string[];
  withHistory?: boolean;
  /** Through GET issue, rather than a search or a bulk fetch. */
  isDirect?: boolean;
}

const ITEM_NAMES: Record<string, string> = { fixVersions: 'Fix Version', issuelinks: 'Link', issuekey: 'Key' };

/** Prints issues as one kind of site does. */
export class Renderer {
  /** The account's time zone. */
  utcOffsetHours = 0;

  constructor(
    private readonly issues: Issues,
    private readonly isCloud: boolean,
  ) {}

  time(ms: number): string {
    const hours = this.utcOffsetHours;
    const zone = `${hours < 0 ? '-' : '+'}${String(Math.abs(hours)).padStart(2, '0')}00`;
    return new Date(ms + hours * 36e5).toISOString().replace('Z', zone);
  }

  user(value: unknown): unknown {
    if (!isObject(value) || !('accountId' in value)) return value;
    return omit(value, this.isCloud ? ['key', 'name'] : ['accountId']);
  }

  issue(version: Version, view: View): JsonObject {
    const { id, key } = version;
    if (this.isCloud && view.fields.every((field) => field === 'id')) return { id };
    const precision = this.isCloud || view.isDirect ? 1 : 1000;
    const [created, updated] = [version.created, version.updated].map((ms) => this.time(ms - (ms % precision)));
    const fields = view.fields.includes('*all')
      ? { ...this.allFields(version, view), created, updated }
      : pick({ created, updated } as JsonObject, view.fields);
    const changelog = view.withHistory ? this.changelog(version, view) : undefined;
    return { id, self: `${SITE}/rest/api/2/issue/${id}`, key, fields, changelog };
  }

  entry({ id, author, created, items }: Entry): JsonObject {
    return { id, author: this.user(author), created: this.time(created), items: items.map((item) => this.item(item)) };
  }

  thread(field: 'comment' | 'worklog', posts: readonly Post[], startAt: number, most: number): JsonObject {
    const page = posts.slice(startAt, startAt + most).map((post) => ({
      id: post.id,
      author: this.user(post.author),
      updateAuthor: this.user(post.updateAuthor),
      created: this.time(post.created),
      updated: this.time(post.updated),
      ...(field === 'comment' ? { body: post.text } : { comment: post.text, timeSpentSeconds: post.seconds }),
    }));
    return { startAt, maxResults: page.length, total: posts.length, [`${field}s`]: page };
  }

  private allFields(version: Version, { isDirect }: View): JsonObject {
    // Data Center prints Java objects here, with a new hash on every read.
    const development = this.isCloud ? '{}' : `{summaryBean=SummaryBean@${Math.random().toString(16).slice(2, 10)}}`;
    const comments = this.isCloud ? (isDirect ? 100 : 20) : Infinity;
    return {
      ...this.issues.commonFields,
      comment: this.thread('comment', version.comment, Math.max(0, version.comment.length - comments), comments),
      worklog: this.thread('worklog', version.worklog, 0, 20),
      ...(this.issues.catalog.some(({ id }) => id === DEVELOPMENT) && { [DEVELOPMENT]: development }),
      ...Object.fromEntries(Object.entries(version.fields).map(([id, value]) => [id, this.user(value)])),
    };
  }

  private changelog(version: Version, { isDirect }: View): JsonObject {
    // Data Center takes the history from its database, however stale the index that the fields come from.
    const all = this.isCloud ? version.history : this.issues.current(version.id).history;
    const shown = this.isCloud ? all.slice(isDirect ? -100 : -40).reverse() : all;
    return {
      startAt: 0,
      maxResults: shown.length,
      total: all.length,
      histories: shown.map((entry) => this.entry(entry)),
    };
  }

  private item({ fieldId, from, to }: Entry['items'][number]): JsonObject {
    const custom = this.issues.catalog.find((field) => field.custom && field.id === fieldId);
    const idOf = (value: unknown) => (isObject(value) ? String(value.id ?? value.accountId) : null);
    const textOf = (value: unknown): string | null => {
      if (Array.isArray(value)) return value.map(textOf).join(' ');
      if (isObject(value)) return String(value.displayName ?? value.name ?? value.value);
      return value === null || value === undefined ? null : String(value);
    };
    return {
      field: custom?.name ?? ITEM_NAMES[fieldId] ?? fieldId,
      fieldtype: fieldId.startsWith('customfield_') ? 'custom' : 'jira',
      ...(this.isCloud && !['issuelinks', 'issuekey'].includes(fieldId) && { fieldId }),
      ...{ from: idOf(from), fromString: textOf(from), to: idOf(to), toString: textOf(to) },
    };
  }
}
