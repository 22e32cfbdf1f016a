import * as z from 'zod';
import { IncompleteListingError } from '../errors';
import type { HistoryEntry } from '../issue';
import { floorTo, SECOND } from '../time';
import { type Api, RefusedError } from './api';
import { inStableOrder, withIds } from './jql';
import { issueSchema, objectSchema, rowSchema } from './responses';
import { blameQuery, type IssuePage, LEFT_OUT, type Listing, rejectWarnings, type Search, type Stamps } from './search';
import type { Allowance } from './transport';

const ROWS_PER_PAGE = 1000;
/** Past this offset Jira answers with an error or, worse, with nothing. */
const RESULT_WINDOW = 10_000;
const MAX_STEPS_BACK = 20;

const pageOf = <Row>(row: z.ZodType<Row>) =>
  z.object({ issues: z.array(row), total: z.number(), warningMessages: z.array(z.string()).nullish() });
const rowsSchema = pageOf(rowSchema);
const issuesSchema = pageOf(objectSchema);

function stampOf({ fields }: z.output<typeof rowSchema>): number {
  return fields?.updated === undefined ? LEFT_OUT : floorTo(fields.updated, SECOND);
}

export class DataCenterSearch implements Search {
  readonly readsFromIndex = true;

  constructor(private readonly api: Api) {}

  async list(query: string): Promise<Listing> {
    const stamps: Stamps = new Map();
    let createdFrom: number | undefined = 0;
    while (createdFrom !== undefined) createdFrom = await this.listWindow(query, createdFrom, stamps);
    return { stamps, showsAllChanges: true };
  }

  /** Adds one result window to `stamps`, and returns the `created` at which the next one starts, if there is one. */
  private async listWindow(query: string, createdFrom: number, stamps: Stamps): Promise<number | undefined> {
    const jql = createdFrom ? `${query} AND created >= ${createdFrom}` : query;
    let [startAt, overlap, stepsBack, reached] = [0, 0, 0, createdFrom];
    for (;;) {
      const { issues, total } = await this.validated(jql, startAt, Math.min(ROWS_PER_PAGE, RESULT_WINDOW - startAt));
      const [first] = issues;

      // Pages overlap. When one does not, earlier rows have left the result and others have slid past unseen.
      if (startAt > 0 && (first ? overlap > 0 && !stamps.has(first.id) : total <= startAt)) {
        if (++stepsBack > MAX_STEPS_BACK) throw new IncompleteListingError('its rows keep shifting between pages');
        startAt = Math.max(0, startAt - (issues.length || ROWS_PER_PAGE));
        continue;
      }
      for (const row of issues) {
        stamps.set(row.id, stampOf(row));
        reached = Math.max(reached, floorTo(row.fields?.created ?? 0, SECOND));
      }

      const end = startAt + issues.length;
      if (end >= total) return undefined;
      const isWindowSpent = !first || (total >= RESULT_WINDOW && end + issues.length > RESULT_WINDOW);
      if (isWindowSpent && reached > createdFrom) return reached;
      if (!first || end >= RESULT_WINDOW) {
        throw new IncompleteListingError(
          `it ends after ${end} of ${total} issues, and paging by creation cannot advance`,
        );
      }
      overlap = Math.min(Math.ceil(issues.length / 100), issues.length - 1);
      startAt = end - overlap;
    }
  }

  async matching(ids: readonly string[], query?: string): Promise<Stamps> {
    const rows = await this.byIds(ids, query, rowsSchema, { fields: ['updated'] });
    return new Map(rows.map((row) => [row.id, stampOf(row)]));
  }

  indexed(ids: readonly string[]): Promise<Stamps> {
    return this.matching(ids);
  }

  async readPage(ids: readonly string[], query: string | undefined, allowance: Allowance): Promise<IssuePage> {
    const issues = await this.byIds(ids, query, issuesSchema, { fields: ['*all'], expand: ['changelog'] }, allowance);
    return { issues, failed: [] };
  }

  async history(id: string, allowance: Allowance): Promise<HistoryEntry[]> {
    const issue = await this.api.request(`issue/${id}?fields=updated&expand=changelog`, issueSchema, { allowance });
    return issue.changelog?.histories ?? [];
  }

  async checkQuery(query: string): Promise<void> {
    await this.validated(query, 0, 1);
  }

  private async validated(query: string, startAt: number, maxResults: number) {
    const body = { jql: inStableOrder(query), startAt, maxResults, fields: ['updated', 'created'] };
    const page = await this.api.request('search', rowsSchema, { body }).catch(blameQuery);
    rejectWarnings(this.api, page.warningMessages);
    return page;
  }

  /** After a short page it asks for the remaining ids, which unlike an offset cannot skip one. */
  private async byIds<Row extends { id?: unknown }>(
    ids: readonly string[],
    query: string | undefined,
    schema: z.ZodType<{ issues: Row[]; total: number }>,
    options: object,
    allowance?: Allowance,
  ): Promise<Row[]> {
    const rows: Row[] = [];
    for (let wanted = ids; wanted.length > 0; ) {
      // Validation would refuse the whole query over one deleted id.
      const body = { jql: withIds(wanted, query), maxResults: wanted.length, validateQuery: false, ...options };
      let answered: Set<string>;
      try {
        const page = await this.api.request('search', schema, { body, allowance });
        rows.push(...page.issues);
        if (page.issues.length >= page.total) break;
        answered = new Set(page.issues.map((row) => String(row.id)));
      } catch (error) {
        // Should a version refuse a deleted id all the same, it names it.
        answered = new Set(error instanceof RefusedError ? error.messages.join(' ').match(/\d+/g) : []);
        if (!wanted.some((id) => answered.has(id))) throw error;
      }
      const rest = wanted.filter((id) => !answered.has(id));
      if (rest.length === wanted.length) throw new IncompleteListingError('it counts issues that it does not return');
      wanted = rest;
    }
    return rows;
  }
}
