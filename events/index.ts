import { S3Client } from '@aws-sdk/client-s3';
import { mapValues } from 'es-toolkit';
import * as z from 'zod';
import { type EventType, eventSchemas, type JiraEvent } from '../lambda/changes/schema';
import { Bucket } from '../lambda/publish/bucket';

export type {
  DiffEntry,
  EventType,
  JiraEvent,
  TaskAssigned,
  TaskUnassigned,
  TaskUpdated,
  ThreadItem,
} from '../lambda/changes/schema';

/** The JSON Schema of each event's `detail`, by its type. They allow keys that later releases may add. */
export const jsonSchemas: Record<EventType, Record<string, unknown>> = mapValues(eventSchemas, (schema) =>
  z.toJSONSchema(schema, { io: 'input', target: 'draft-7' }),
);

let s3: S3Client | undefined;

/**
 * The event with nothing left out: `detail` itself or, if it was too large for the bus, its copy in S3.
 * The caller needs `JiraSource.grantReadEvents`.
 */
export async function wholeEvent<Event extends JiraEvent>(detail: Event): Promise<Event> {
  const { payload } = detail.data;
  if (!payload) return detail;
  s3 ??= new S3Client({ forcePathStyle: Boolean(process.env.AWS_ENDPOINT_URL) });
  return JSON.parse(new TextDecoder().decode(await new Bucket(s3, payload.bucket).get(payload.key)));
}
