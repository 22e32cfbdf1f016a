import { isObject } from '../../lambda/issue';
import type { Issues, Version } from './issues';

type Test = (version: Version) => boolean;

export interface Query {
  matches: Test;
  isBounded: boolean;
  order: string[];
  /** What the query names that does not exist. Such a clause matches nothing. */
  errors: string[];
  /** The ids of an `id in (…)` that every match must be among. */
  ids?: string[];
}

const TOKEN = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[!<>]=|[=<>~(),]|(?:[^\s"'=<>~(),!\\]|\\.)+|\S/gs;
const RESERVED = /^(as|add|and|or|not|in|is|order|by|int|exec|for|["'\\!=<>~(),])$/i;
const FIELDS = ['project', 'assignee', 'status', 'resolution', 'priority', 'issuetype', 'labels', 'summary'];
const UNITS: Record<string, number> = { m: 6e4, h: 36e5, d: 864e5 };

/** The part of JQL that the tests and the demo use. Throws on a syntax error. */
export function parseJql(jql: string, issues: Issues, currentUser: string | undefined): Query {
  const tokens: string[] = jql.match(TOKEN) ?? [];
  const query: Query = { matches: () => true, isBounded: false, order: [], errors: [] };
  const accept = (word: string) => tokens[0]?.toLowerCase() === word && Boolean(tokens.shift());
  const fail = (): never => {
    throw new Error(`Error in the JQL Query: did not expect '${tokens[0] ?? 'the end'}'.`);
  };

  function either(isTop: boolean): Test {
    const tests = [both(isTop)];
    while (accept('or')) tests.push(both(false));
    if (isTop && tests.length > 1) query.ids = undefined;
    return (version) => tests.some((test) => test(version));
  }

  function both(isTop: boolean): Test {
    const tests = [term(isTop)];
    while (accept('and')) tests.push(term(isTop));
    return (version) => tests.every((test) => test(version));
  }

  function term(isTop: boolean): Test {
    if (accept('(')) {
      const test = either(false);
      return accept(')') ? test : fail();
    }
    const field = value().toLowerCase();
    if (accept('is')) return clause(field, accept('not') ? '!=' : '=', [value()]);
    if (!accept('in'))
      return clause(field, /^([=<>~]|[!<>]=)$/.test(tokens[0] ?? '') ? String(tokens.shift()) : fail(), [value()]);
    const values = accept('(') ? [value()] : fail();
    while (accept(',')) values.push(value());
    if (field === 'id' && isTop) query.ids = values;
    return accept(')') ? clause(field, '=', values) : fail();
  }

  function value(): string {
    const token = tokens[0] === undefined || RESERVED.test(tokens[0]) ? fail() : String(tokens.shift());
    if (token === 'currentUser' && accept('(') && accept(')')) return currentUser ?? 'nobody';
    const text = /^["']/.test(token) ? token.slice(1, -1) : token;
    return text.replace(
      /\\(?:u(\w{4})|(.))/gs,
      (_, hex, plain) => plain ?? String.fromCharCode(Number.parseInt(hex, 16)),
    );
  }

  function clause(field: string, operator: string, values: string[]): Test {
    if (field === 'created' || field === 'updated') return timeClause(field, operator, values[0] ?? '');
    const isEmpty = values.some((each) => /^(empty|unresolved)$/i.test(each));
    const exists = (each: string) => {
      if (field === 'id') return issues.live(each) !== undefined;
      return field !== 'project' || isEmpty || issues.projects.has(each.replace(/^Project /, ''));
    };
    for (const each of values.filter((one) => !exists(one))) {
      query.errors.push(`The value '${each}' does not exist for the field '${field}'.`);
    }
    if (field === 'id') return (version) => values.includes(version.id);
    if (!FIELDS.includes(field)) {
      query.errors.push(`Field '${field}' does not exist or you do not have permission to view it.`);
      return () => false;
    }
    const wanted = new Set<unknown>(values);
    const isWanted = (one: unknown) => (isObject(one) ? wanted.has(one.name) || wanted.has(one.key) : wanted.has(one));
    return (version) => {
      const held = version.fields[field] ?? null;
      if (operator === '~') return values.some((each) => String(held).includes(each));
      const holdsNone = Array.isArray(held) ? held.length === 0 : held === null;
      const isEqual = isEmpty ? holdsNone : Array.isArray(held) ? held.some(isWanted) : isWanted(held);
      return operator === '=' ? isEqual : !isEqual && !holdsNone;
    };
  }

  function timeClause(field: 'created' | 'updated', operator: string, text: string): Test {
    const [, amount, unit = ''] = /^(-?\d+)([mhd])?$/.exec(text) ?? fail();
    const time = unit ? Date.now() + Number(amount) * (UNITS[unit] ?? 0) : Number(amount);
    return (version) => operator.includes('<=>'.charAt(Math.sign(version[field] - time) + 1));
  }

  query.isBounded = tokens.length > 0 && tokens[0]?.toLowerCase() !== 'order';
  if (query.isBounded) query.matches = either(true);
  if (accept('order') && accept('by')) {
    do query.order.push(value());
    while ((accept('asc') || accept('desc')) && accept(','));
  }
  return tokens.length > 0 ? fail() : query;
}
