import { DAY, MINUTE } from '../lambda/time';
import { RESOLVED, status } from '../simulator/jira/values';
import type { Measurement, Rig } from './rig';

const BULK = 10_000;
/** Three quarters of the function's memory. */
const MEGABYTES = 384;

export type Budget = Partial<Record<keyof Measurement, number>>;

/** Takes a rig through each kind of work in turn, and yields what that cost beside what it may cost. */
export async function* scenarios(rig: Rig): AsyncGenerator<[work: string, Measurement, Budget]> {
  const { size, ids, kind, method } = rig;
  const { issues } = rig.jira;
  const idle = 2 + Math.ceil(size / (kind === 'cloud' ? 5000 : 900));
  const quiet = { peakMegabytes: MEGABYTES, bodyRequests: 0 };
  const busy = (events: number, requests: number) => ({
    peakMegabytes: MEGABYTES,
    requests,
    units: 20 * events,
    putEvents: events / 10,
  });
  const calmDown = () => rig.measure(0, { wait: 15 * MINUTE, polls: method === 'ours' ? 1 : 0 });

  yield ['first run', await rig.measure(size), busy(size, 10 + size / (kind === 'cloud' ? 90 : 85))];
  yield ['idle, warm', await rig.measure(0), { ...quiet, requests: idle, units: 6 }];
  rig.goCold();
  yield ['idle, cold', await rig.measure(0), { ...quiet, requests: idle + 3, units: 10 + size / 50 }];

  for (const id of ids.slice(0, 100)) issues.edit(id, { status: status('In Progress') });
  yield ['100 changed', await rig.measure(100), busy(100, idle + 3)];
  await calmDown();

  if (size >= BULK) {
    for (const id of ids.slice(0, BULK)) issues.edit(id, { labels: ['bulk'] });
    yield ['bulk edit', await rig.measure(BULK), busy(BULK, idle + (3 * BULK) / 100)];
    if (method === 'ours') {
      yield [
        'ten polls after',
        await rig.measure(0, { polls: 10 }),
        { peakMegabytes: MEGABYTES, requests: 10 * (idle + BULK / 100) },
      ];
    }
    await calmDown();
  }

  if (method === 'ours') {
    yield [
      'daily sweep',
      await rig.measure(0, { wait: DAY }),
      { peakMegabytes: MEGABYTES, requests: idle + 0.1 * idle * (DAY / MINUTE) },
    ];
  }

  for (const id of ids.slice(0, 100)) issues.edit(id, RESOLVED);
  const forEmptyResult = size === 100 ? 2 : 0;
  yield ['100 left', await rig.measure(100), busy(100, idle + 7 + forEmptyResult)];
}
