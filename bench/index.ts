import { statSync } from 'node:fs';
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import type { Kind } from '../simulator/jira';
import { BUNDLES, type Measurement, type Method, Rig } from './rig';
import { scenarios } from './scenarios';

const KINDS: Kind[] = ['cloud', 'data-center'];
const LARGEST_BASELINE = 10_000;

const { values: options } = parseArgs({
  options: { sizes: { type: 'string', default: '100,1000,10000,100000' }, 'ours-only': { type: 'boolean' } },
});
const sizes = options.sizes.split(',').map(Number);
const overruns: string[] = [];

const number = (value: number, digits = 0) =>
  value.toLocaleString('en-US', { minimumFractionDigits: digits, maximumFractionDigits: digits });
const row = (...cells: string[]) => console.log(`| ${cells.join(' | ')} |`);

function heading(...titles: string[]): void {
  console.log();
  row(...titles);
  row(...titles.map(() => '---'));
}

function hold(what: string, value: number, limit: number): void {
  if (value > limit) overruns.push(`${what}: ${number(value, 2)} is over ${number(limit, 2)}`);
}

async function withRig<Result>(method: Method, kind: Kind, size: number, use: (rig: Rig) => Promise<Result>) {
  const rig = await new Rig(method, kind, size).start();
  return use(rig).finally(() => rig.stop());
}

async function measureScenarios(kind: Kind): Promise<void> {
  heading(
    `${kind}: issues`,
    'work',
    'method',
    'requests',
    'MB from Jira',
    'units',
    'PutEvents',
    'CPU s',
    'wall s',
    'peak MB',
  );
  const timePerIssue = new Map<number, number>();
  for (const size of sizes) {
    const methods: Method[] = size > LARGEST_BASELINE || options['ours-only'] ? ['ours'] : ['ours', 'plain'];
    for (const method of methods) {
      await withRig(method, kind, size, async (rig) => {
        for await (const [work, cost, budget] of scenarios(rig)) {
          const counts = [
            number(cost.requests),
            number(cost.bytes / 1e6, 2),
            number(cost.units),
            number(cost.putEvents),
          ];
          row(
            number(size),
            work,
            method,
            ...counts,
            number(cost.cpuMs / 1000, 2),
            number(cost.wallMs / 1000, 2),
            number(cost.peakMegabytes),
          );
          if (method === 'plain') continue;
          if (work === 'first run') timePerIssue.set(size, cost.wallMs / size);
          for (const [key, limit] of Object.entries(budget))
            hold(`${kind}, ${size}, ${work}, ${key}`, cost[key as keyof Measurement], limit);
        }
      });
    }
  }
  const [small, large] = [timePerIssue.get(10_000), timePerIssue.get(100_000)];
  if (!small || !large) return;
  console.log(`\nTime per issue in a first run of 100,000 is ${number(large / small, 2)} times that of 10,000.`);
  hold(`${kind}, growth of time per issue`, large / small, 1.5);
}

/** The plain method takes an issue at a time, so its 10,000 are reckoned from 1,000 rather than waited for. */
async function measureWithLatency(): Promise<void> {
  const seconds = (method: Method, kind: Kind, size: number) =>
    withRig(method, kind, size, async (rig) => {
      [rig.jira.latency, rig.aws.latency] = [150, 5];
      return { firstRun: (await rig.measure(size)).wallMs / 1000, idle: (await rig.measure(0)).wallMs / 1000 };
    });
  heading('with latency', 'plain, 1,000', 'ours, 1,000', 'ours, 10,000', 'faster at 10,000', 'ours, idle at 1,000');
  for (const kind of KINDS) {
    const plain = await seconds('plain', kind, 1000);
    const small = await seconds('ours', kind, 1000);
    const large = await seconds('ours', kind, 10_000);
    const firstRuns = [plain, small, large].map(({ firstRun }) => `${number(firstRun, 1)} s`);
    row(kind, ...firstRuns, `${number((10 * plain.firstRun) / large.firstRun)} times`, `${number(small.idle, 2)} s`);
    hold(`${kind}, seconds for a first run with latency`, large.firstRun, (10 * plain.firstRun) / 50);
  }
}

async function main(): Promise<void> {
  const bundleBytes = statSync(BUNDLES.ours).size;
  console.log(
    `Node.js ${process.version} on ${cpus().length} ${process.arch} cores. The bundle is ${number(bundleBytes / 1000)} KB.`,
  );
  hold('bundle bytes', bundleBytes, 1e6);
  for (const kind of KINDS) await measureScenarios(kind);
  if (sizes.includes(10_000) && !options['ours-only']) await measureWithLatency();

  console.log(overruns.length > 0 ? `\nOver budget:\n${overruns.join('\n')}` : '\nWithin every budget.');
  process.exitCode = overruns.length > 0 ? 1 : 0;
}

void main();
