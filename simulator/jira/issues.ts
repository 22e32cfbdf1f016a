import { isObject, type JsonObject } from '../../lambda/issue';
import { defaultCatalog, issueType, priority, project, status, type User, user } from './values';

export interface Entry {
  id: string;
  author: User;
  created: number;
  items: { fieldId: string; from: unknown; to: unknown }[];
}

export interface Post {
  id: string;
  author: User;
  updateAuthor: User;
  created: number;
  updated: number;
  text: string;
  seconds?: number;
}

/** An issue at one moment. Versions are never changed, so that a lagging index can go on serving an old one. */
export interface Version {
  id: string;
  key: string;
  created: number;
  updated: number;
  fields: JsonObject;
  history: Entry[];
  comment: Post[];
  worklog: Post[];
  isDeleted?: boolean;
  /** When search starts to show this version. */
  indexedAt: number;
}

export interface EditOptions {
  by?: string;
  at?: number;
  /** How long search takes to show the change. */
  lag?: number;
}

const ME = user('me');
const DEFAULTS = {
  summary: 'An issue',
  description: null,
  issuetype: issueType('Bug'),
  project: project('PROJ'),
  status: status('To Do'),
  priority: priority('Medium'),
  resolution: null,
  assignee: ME,
  labels: [],
  lastViewed: null,
  customfield_10001: null,
};

/** A site's data, and what people do to it. */
export class Issues {
  readonly versions = new Map<string, Version[]>();
  /** Served directly, but missing from the search index. */
  readonly unindexed = new Set<string>();
  /** Not visible to any account. */
  readonly hidden = new Set<string>();
  readonly projects = new Set(['PROJ', 'OTHER']);
  catalog = defaultCatalog();
  /** Fields that every issue has alike. Kept once, they leave room for 100,000 issues. */
  commonFields: JsonObject = {};
  /** For the ids of history entries, comments and worklogs. */
  nextId = 1;

  create(fields: JsonObject = {}, { by = 'reporter', at = Date.now(), lag = 0 }: EditOptions = {}): string {
    const id = String(10_001 + this.versions.size);
    const all = { ...DEFAULTS, creator: user(by), ...fields };
    const key = `${all.project.key}-${this.versions.size + 1}`;
    const version = { id, key, created: at, updated: at, fields: all, history: [], comment: [], worklog: [] };
    this.versions.set(id, [{ ...version, indexedAt: at + lag }]);
    return id;
  }

  current(id: string): Version {
    const version = this.versions.get(id)?.at(-1);
    if (!version) throw new Error(`The simulator has no issue ${id}`);
    return version;
  }

  /** As a direct read finds it. */
  live(id: string): Version | undefined {
    return this.ifVisible(this.versions.get(id)?.at(-1));
  }

  /** As a search index finds it that has caught up to `time`. */
  indexed(id: string, time: number): Version | undefined {
    if (this.unindexed.has(id)) return undefined;
    return this.ifVisible(this.versions.get(id)?.findLast(({ indexedAt }) => indexedAt <= time));
  }

  edit(id: string, fields: JsonObject, options: EditOptions = {}): void {
    const current = this.current(id);
    const items = Object.entries(fields).map(([fieldId, to]) => ({ fieldId, from: current.fields[fieldId], to }));
    const key = isObject(fields.project) ? `${fields.project.key}-${this.nextId + 1000}` : current.key;
    if (key !== current.key) items.push({ fieldId: 'issuekey', from: current.key, to: key });
    const history = [...current.history, { ...this.stamp(options), items }];
    this.revise(id, { key, fields: { ...current.fields, ...fields }, history }, options);
  }

  /** A change that writes no history and leaves `updated` alone, as a new watcher or a closed sprint does. */
  drift(id: string, fields: JsonObject): void {
    const { updated, indexedAt, fields: before } = this.current(id);
    this.revise(id, { fields: { ...before, ...fields }, updated, indexedAt }, {});
  }

  comment(id: string, text: string, options: EditOptions = {}): string {
    return this.post(id, 'comment', { text }, options);
  }

  logWork(id: string, seconds: number, options: EditOptions = {}): string {
    return this.post(id, 'worklog', { text: 'Worked on it', seconds }, options);
  }

  /** Null deletes the comment. */
  editComment(id: string, commentId: string, text: string | null, options: EditOptions = {}): void {
    const { author: updateAuthor, created: updated } = this.stamp(options);
    const comment = this.current(id).comment.flatMap((post) => {
      if (post.id !== commentId) return post;
      return text === null ? [] : { ...post, text, updated, updateAuthor };
    });
    this.revise(id, { comment }, options);
  }

  delete(id: string, options: EditOptions = {}): void {
    this.revise(id, { isDeleted: true }, options);
  }

  private post(
    id: string,
    field: 'comment' | 'worklog',
    content: Pick<Post, 'text' | 'seconds'>,
    options: EditOptions,
  ) {
    const stamp = this.stamp(options);
    const post = { ...stamp, ...content, updated: stamp.created, updateAuthor: stamp.author };
    this.revise(id, { [field]: [...this.current(id)[field], post] }, options);
    return post.id;
  }

  private stamp({ by = 'editor', at = Date.now() }: EditOptions) {
    return { id: String(this.nextId++), author: user(by), created: at };
  }

  private revise(id: string, changes: Partial<Version>, { at = Date.now(), lag = 0 }: EditOptions): void {
    const current = this.current(id);
    this.versions
      .get(id)
      ?.push({ ...current, updated: Math.max(at, current.updated + 1), indexedAt: at + lag, ...changes });
  }

  private ifVisible(version: Version | undefined): Version | undefined {
    return version && !version.isDeleted && !this.hidden.has(version.id) ? version : undefined;
  }
}
