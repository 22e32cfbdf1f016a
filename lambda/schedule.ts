import * as z from 'zod';
import { type Deadline, floorTo, MINUTE, sleep } from './time';

/** What the schedule sends when the interval is not a whole number of minutes. It says when, never what or where. */
export const MINUTE_TICK = { minute: '<aws.scheduler.scheduled-time>' };

export function isWholeMinutes(interval: number): boolean {
  return interval % MINUTE === 0;
}

const tickSchema = z.object({ minute: z.string() });

/**
 * When to poll, in milliseconds from the start of the invocation. Polls fall on multiples of the interval, and a tick
 * takes those of its own minute, so ticks share the work without shared state. Any other payload polls once, at once.
 */
function pollOffsets(payload: unknown, interval: number): number[] {
  const tick = tickSchema.safeParse(payload);
  if (!tick.success || isWholeMinutes(interval)) return [0];

  const minute = floorTo(Date.parse(tick.data.minute) || Date.now(), MINUTE);
  const offsets: number[] = [];
  for (let due = Math.ceil(minute / interval) * interval; due < minute + MINUTE; due += interval) {
    offsets.push(due - minute);
  }
  return offsets;
}

/** Yields as each of an invocation's polls falls due. One that a slow poll has overrun is skipped. */
export async function* duePolls(payload: unknown, interval: number, deadline: Deadline): AsyncGenerator<void> {
  const start = Date.now();
  for (const [position, offset] of pollOffsets(payload, interval).entries()) {
    const wait = start + offset - Date.now();
    if (position > 0 && (wait < 0 || wait > deadline.forJira)) continue;
    await sleep(wait);
    yield;
  }
}
