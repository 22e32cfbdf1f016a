import { chunk } from 'es-toolkit';
import * as z from 'zod';
import { IncompleteListingError, QueryError } from '../errors';
import type { HistoryEntry } from '../issue';
import { INDEX_LAG, MINUTE } from '../time';
import { type Api, RefusedError } from './api';
import { inStableOrder, withIds } from './jql';
import { historyEntrySchema, idSchema, objectSchema, rowSchema } from './responses';
import {
  blameQuery,
  type IssuePage,
  LEFT_OUT,
  type Listing,
  NOT_ASKED,
  rejectWarnings,
  type Search,
  type Stamps,
} from './search';
import type { Allowance } from './transport';

const IDS_PER_PAGE = 5000;
const STAMPS_PER_PAGE = 100;
const RECONCILED_PER_SEARCH = 50;

const searchSchema = z.object({
  issues: z.array(rowSchema),
  nextPageToken: z.string().nullish(),
  isLast: z.boolean().optional(),
  warnings: z.array(z.unknown()).nullish(),
});
const bulkSchema = z.object({
  issues: z.array(objectSchema),
  issueErrors: z.array(z.object({ id: idSchema })).default([]),
});
const changelogsSchema = z.object({
  issueChangeLogs: z.array(z.object({ changeHistories: z.array(historyEntrySchema) })),
  nextPageToken: z.string().nullish(),
});
const parsedSchema = z.object({ queries: z.tuple([z.object({ errors: z.array(z.string()).nullish() })]) });

export class CloudSearch implements Search {
  readonly readsFromIndex = false;

  constructor(private readonly api: Api) {}

  /** Ids come 5,000 to a page and `updated` only 100, so beyond one page `updated` is asked of recent changes only. */
  async list(query: string, since: number | undefined): Promise<Listing> {
    const stamps = await this.collect(query, { fields: ['id'], maxResults: IDS_PER_PAGE }, NOT_ASKED);
    if (stamps.size > 0 && stamps.size <= STAMPS_PER_PAGE)
      return { stamps: await this.collect(query, {}), showsAllChanges: true };
    if (stamps.size === 0 || since === undefined) return { stamps, showsAllChanges: true };

    // A relative time is free of the account's time zone and of any difference between the clocks.
    const minutes = Math.ceil((Math.max(0, Date.now() - since) + INDEX_LAG) / MINUTE) + 1;
    const isSpent = this.api.transport.deadline.share();
    for await (const { issues, isLast } of this.pages(`${query} AND updated >= -${minutes}m`, {})) {
      for (const row of issues) stamps.set(row.id, row.fields?.updated ?? LEFT_OUT);
      if (!isLast && isSpent()) return { stamps, showsAllChanges: false };
    }
    return { stamps, showsAllChanges: true };
  }

  async matching(ids: readonly string[], query: string): Promise<Stamps> {
    const stamps: Stamps = new Map();
    for (const some of chunk(ids, RECONCILED_PER_SEARCH)) {
      const found = await this.collect(withIds(some, query), { reconcileIssues: some.map(Number) });
      for (const [id, stamp] of found) stamps.set(id, stamp);
    }
    return stamps;
  }

  indexed(ids: readonly string[]): Promise<Stamps> {
    return this.collect(withIds(ids), {});
  }

  async liveStamps(ids: readonly string[]): Promise<Stamps> {
    const { issues } = await this.api.request('issue/bulkfetch', z.object({ issues: z.array(rowSchema) }), {
      body: { issueIdsOrKeys: ids, fields: ['updated'] },
    });
    return new Map(issues.map((row) => [row.id, row.fields?.updated ?? LEFT_OUT]));
  }

  async readPage(ids: readonly string[], _query: string | undefined, allowance: Allowance): Promise<IssuePage> {
    const { issues, issueErrors } = await this.api.request('issue/bulkfetch', bulkSchema, {
      body: { issueIdsOrKeys: ids, fields: ['*all'], expand: ['changelog'] },
      allowance,
    });
    return { issues, failed: issueErrors.map(({ id }) => id) };
  }

  async history(id: string, allowance: Allowance): Promise<HistoryEntry[]> {
    const entries: HistoryEntry[] = [];
    let nextPageToken: string | undefined;
    do {
      const page = await this.api.request('changelog/bulkfetch', changelogsSchema, {
        body: { issueIdsOrKeys: [id], maxResults: 10_000, nextPageToken },
        allowance,
      });
      entries.push(...page.issueChangeLogs.flatMap((log) => log.changeHistories));
      nextPageToken = page.nextPageToken ?? undefined;
    } while (nextPageToken);
    return entries;
  }

  /** Search itself takes an unknown project or field for a clause that matches nothing. */
  async checkQuery(query: string): Promise<void> {
    const { queries } = await this.api
      .request('jql/parse?validation=strict', parsedSchema, { body: { queries: [query] } })
      .catch(blameQuery);
    const { errors } = queries[0];
    if (errors?.length) throw new QueryError(errors);
  }

  private async collect(query: string, options: object, absent = LEFT_OUT): Promise<Stamps> {
    const stamps: Stamps = new Map();
    for await (const { issues } of this.pages(query, options)) {
      for (const row of issues) stamps.set(row.id, row.fields?.updated ?? absent);
    }
    return stamps;
  }

  private async *pages(query: string, options: object) {
    const search = { jql: inStableOrder(query), fields: ['updated'], maxResults: STAMPS_PER_PAGE, ...options };
    const tokens = new Set<string>();
    let nextPageToken: string | undefined;
    do {
      const page = await this.api
        .request('search/jql', searchSchema, { body: { ...search, nextPageToken } })
        .catch((error) => {
          const isBadToken = nextPageToken && error instanceof RefusedError && error.status === 400;
          if (isBadToken) throw new IncompleteListingError(error.messages.join(' '));
          return blameQuery(error);
        });
      rejectWarnings(this.api, page.warnings);

      nextPageToken = (!page.isLast && page.nextPageToken) || undefined;
      if (page.isLast === false && !nextPageToken) throw new IncompleteListingError('a page token is missing');
      if (nextPageToken && tokens.has(nextPageToken)) throw new IncompleteListingError('a page token repeats');
      if (nextPageToken) tokens.add(nextPageToken);
      yield { issues: page.issues, isLast: !nextPageToken };
    } while (nextPageToken);
  }
}
