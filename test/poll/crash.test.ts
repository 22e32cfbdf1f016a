import { MINUTE } from '../../lambda/time';
import { RESOLVED } from '../../simulator/jira/values';
import { advance } from '../support/clock';
import { assertStreamRebuildsJira, numberVersions } from '../support/consumer';
import { crashAt } from '../support/faults';
import { KINDS, World } from '../support/world';

async function crashOnce(kind, isFirstRun, step, when) {
  const world = await World.start(kind);
  const { issues } = world;
  try {
    const [edited, resolved, deleted] = world.seed(3);
    numberVersions(issues);
    const events = isFirstRun ? [] : await world.poll();
    issues.edit(edited, { summary: 'One' });
    issues.edit(resolved, RESOLVED);
    issues.delete(deleted);
    const created = issues.create();
    numberVersions(issues);
    advance(MINUTE);
    const hasCrashed = await crashAt(world, step, when);

    issues.edit(edited, { summary: 'Two' });
    issues.edit(resolved, { resolution: null });
    issues.edit(created, RESOLVED);
    numberVersions(issues);
    assertStreamRebuildsJira([...events, ...(await world.poll(7 * MINUTE))], issues);
    return hasCrashed;
  } finally {
    await world.stop();
  }
}

describe.each(KINDS)('on %s the stream rebuilds Jira, with repeats the same to the byte', (kind) => {
  test.each([
    ['before', 'a first run'],
    ['after', 'a first run'],
    ['before', 'a later poll'],
    ['after', 'a later poll'],
  ])('when the function dies %s any network call of %s', async (when, poll) => {
    let step = 0;
    while (await crashOnce(kind, poll === 'a first run', step, when)) step++;
    expect(step).toBeGreaterThan(20);
  });
});
