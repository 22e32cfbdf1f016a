import { chunk } from 'es-toolkit';
import { mapSettled } from '../concurrency';
import { blameOnIssue, UnavailableError } from '../errors';
import type { Issue, IssueVersion, JsonObject, ThreadField } from '../issue';
import { floorTo, SECOND } from '../time';
import { type Api, RefusedError } from './api';
import { issueSchema, objectSchema } from './responses';
import type { Search } from './search';
import { describeSite } from './site';
import { readThread } from './threads';
import { type Allowance, MAX_IN_FLIGHT } from './transport';

export interface Found extends IssueVersion {
  kind: 'found';
  /** What the read showed in passing: that this version matches the query, or that the index lacks the issue. */
  shows?: 'matching' | 'unindexed';
}

/** `missing` is what Jira says of a deleted issue, and of any issue once the token has expired. */
export type Reading = Found | { kind: 'missing' } | { kind: 'unreadable'; error: Error };

/** Reads whole issues in bulk, and one at a time where that fails, so that a bad issue spoils only its own read. */
export class Reader {
  constructor(
    private readonly api: Api,
    private readonly search: Search,
    private readonly pageSize: number,
    private readonly threads: readonly ThreadField[],
  ) {}

  get precision(): number {
    return this.search.readsFromIndex ? SECOND : 1;
  }

  /** Given a query, a site that reads from its index takes an issue that does not match for missing. */
  async read(ids: readonly string[], query: string | undefined, allowance: Allowance): Promise<Map<string, Reading>> {
    const pages = await mapSettled(chunk(ids, this.pageSize), MAX_IN_FLIGHT, (page) =>
      this.readPage(page, query, allowance),
    );
    return new Map(pages.flat());
  }

  /** Past the search index. */
  async readLive(id: string, allowance: Allowance, shows?: Found['shows']): Promise<Reading> {
    try {
      const path = `issue/${id}?fields=*all&expand=changelog`;
      return await this.complete(
        await this.api.request(path, objectSchema, { allowance, attempts: 2 }),
        allowance,
        shows,
      );
    } catch (error) {
      const isDenied = error instanceof RefusedError && [401, 403, 404].includes(error.status);
      if (isDenied && error.messages.length > 0) return { kind: 'missing' };
      return { kind: 'unreadable', error: blameOnIssue(error) };
    }
  }

  private async readPage(ids: readonly string[], query: string | undefined, allowance: Allowance) {
    const { issues, failed } = await this.search.readPage(ids, query, allowance).catch(async (error) => {
      blameOnIssue(error);
      // A site that is down fails here, and is spared a request for each issue.
      await describeSite(this.api);
      return { issues: [] as JsonObject[], failed: ids };
    });
    const byId = new Map(issues.map((issue) => [String(issue.id), issue]));
    const { readsFromIndex } = this.search;

    const readingOf = async (id: string): Promise<Reading> => {
      const issue = byId.get(id);
      if (failed.includes(id)) return this.readLive(id, allowance);
      if (!issue) return readsFromIndex && !query ? this.readLive(id, allowance, 'unindexed') : { kind: 'missing' };
      const reading = await this.complete(issue, allowance, readsFromIndex && query ? 'matching' : undefined);
      return reading.kind === 'found' ? reading : this.readLive(id, allowance);
    };
    return mapSettled(ids, MAX_IN_FLIGHT, async (id) => [id, await readingOf(id)] as const);
  }

  private async complete(raw: JsonObject, allowance: Allowance, shows: Found['shows']): Promise<Reading> {
    try {
      const { data, error } = issueSchema.safeParse(raw);
      if (error) {
        const place = error.issues[0]?.path.join('.');
        throw new UnavailableError(`Jira serves the issue without a valid ${place}`, 'Open it in Jira and save it.');
      }
      const { changelog: _expanded, ...rest } = raw;
      const issue = { ...rest, id: data.id } as Issue;
      const threads: Found['threads'] = {};
      for (const field of this.threads) threads[field] = await readThread(this.api, issue, field, allowance);

      const entries = data.changelog?.histories;
      const history = entries && { entries, total: data.changelog?.total ?? entries.length };
      return { kind: 'found', issue, updated: floorTo(data.fields.updated, this.precision), history, threads, shows };
    } catch (error) {
      return { kind: 'unreadable', error: blameOnIssue(error) };
    }
  }
}
