import * as z from 'zod';

const object = z.record(z.string(), z.unknown());
const optionalText = z.string().nullable();

const issue = z
  .looseObject({ id: z.string(), key: z.string(), fields: object })
  .describe('The issue as REST v2 returned it, without its changelog.');

const threadItem = z.object({
  id: z.string(),
  author: optionalText,
  body: z.unknown(),
  created: optionalText,
  time_spent_seconds: z.number().optional(),
});

const diffEntry = z.object({
  field_id: z.string(),
  before: z.unknown(),
  after: z.unknown(),
  before_id: optionalText.optional(),
  after_id: optionalText.optional(),
  added: z.array(z.unknown()).optional(),
  removed: z.array(z.unknown()).optional(),
  edited: z.array(threadItem).optional(),
});

const changelogEntry = z.object({
  id: z.string(),
  author: object.nullable(),
  created: z.string(),
  items: z.array(object),
});

const common = z.object({
  issue_key: z.string(),
  issue_id: z.string(),
  url: z.string(),
  summary: optionalText,
  status: optionalText,
  assignee: optionalText,
  priority: optionalText,
  issuetype: optionalText,
  project: optionalText,
  project_key: optionalText,
  actors: z.array(z.string()).min(1),
  payload: z
    .object({ bucket: z.string(), key: z.string() })
    .optional()
    .describe('Where the whole event is, when it was too large for the bus.'),
  truncated: z.array(z.string()).optional().describe('The paths in data that were left out, largest first.'),
});

// The bulky parts are optional because a large event leaves them out.
const change = {
  changed_fields: z.array(z.string()),
  diff: z.record(z.string(), diffEntry),
  changelog: z.array(changelogEntry).optional(),
  full_issue: issue.optional(),
};
const departure = common.extend({ last_known_state: issue.optional() });

const event = <Type extends string, Data extends z.ZodType>(type: Type, data: Data) =>
  z.object({
    event_id: z.string().describe('With source, it names one event. A repeat has the same bytes.'),
    event_type: z.literal(type),
    entity_id: z.string(),
    source: z.string(),
    sequence: z.number().describe('Rises with each event of an issue.'),
    occurred_at: z.iso.datetime(),
    data,
  });

export const eventSchemas = {
  'jira.task_assigned': event(
    'jira.task_assigned',
    common.extend({ initial: z.boolean(), full_issue: issue.optional() }),
  ),
  'jira.task_updated': event('jira.task_updated', common.extend(change)),
  'jira.task_unassigned': event(
    'jira.task_unassigned',
    z.discriminatedUnion('reason', [
      departure.extend({ reason: z.enum(['gone', 'query_changed']) }),
      departure.extend({ reason: z.literal('no_longer_matches'), ...change }),
    ]),
  ),
};

export type EventType = keyof typeof eventSchemas;
type EventOf<Type extends EventType> = z.output<(typeof eventSchemas)[Type]>;

export type TaskAssigned = EventOf<'jira.task_assigned'>;
export type TaskUpdated = EventOf<'jira.task_updated'>;
export type TaskUnassigned = EventOf<'jira.task_unassigned'>;
export type JiraEvent = TaskAssigned | TaskUpdated | TaskUnassigned;
export type DiffEntry = z.output<typeof diffEntry>;
export type ThreadItem = z.output<typeof threadItem>;
