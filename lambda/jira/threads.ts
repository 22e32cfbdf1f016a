import * as z from 'zod';
import { UnavailableError } from '../errors';
import type { Issue, JsonObject, ThreadField } from '../issue';
import type { Api } from './api';
import { objectSchema } from './responses';
import type { Allowance } from './transport';

const itemsSchema = z.array(objectSchema);
const pageSchema = z
  .object({ total: z.number().optional(), comments: itemsSchema.optional(), worklogs: itemsSchema.optional() })
  .transform(({ total, comments, worklogs }) => {
    const items = comments ?? worklogs ?? [];
    return { items, total: total ?? items.length };
  });

export function isCutShort(issue: Issue, field: ThreadField): boolean {
  const embedded = pageSchema.safeParse(issue.fields[field]).data;
  return embedded !== undefined && embedded.items.length < embedded.total;
}

/** All of an issue's comments or worklogs, of which it embeds as few as 20. Undefined when it lacks the field. */
export async function readThread(
  api: Api,
  issue: Issue,
  field: ThreadField,
  allowance: Allowance,
): Promise<JsonObject[] | undefined> {
  const embedded = pageSchema.safeParse(issue.fields[field]).data;
  if (!embedded || embedded.items.length >= embedded.total) return embedded?.items;

  const items: JsonObject[] = [];
  for (let total: number | undefined; total === undefined || items.length < total; ) {
    const path = `issue/${issue.id}/${field}${items.length > 0 ? `?startAt=${items.length}` : ''}`;
    const page = await api.request(path, pageSchema, { allowance });
    if (total !== undefined && page.total < total) {
      throw new UnavailableError(`A ${field} was deleted while the thread was read`, 'The next poll tries again.');
    }
    if (page.items.length === 0) break;
    items.push(...page.items);
    total = page.total;
  }
  // What was added since the issue was read belongs to its next version.
  return items.slice(0, embedded.total);
}
