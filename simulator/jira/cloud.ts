import { type Endpoints, parse, Refusal, search, stringsOf, threadEndpoint } from './endpoint';

const SEARCH_KEYS = ['jql', 'nextPageToken', 'maxResults', 'fields', 'expand', 'reconcileIssues'];

export const cloudEndpoints: Endpoints = {
  search: () => {
    throw new Refusal(410, ['The requested API has been removed. Please migrate to the /rest/api/3/search/jql API.']);
  },

  'search/jql': (call) => {
    const { json } = call;
    const [maxResults, reconciled] = [Number(json.maxResults ?? 50), stringsOf(json.reconcileIssues)];
    const hasUnknownKey = Object.keys(json).some((key) => !SEARCH_KEYS.includes(key));
    if (hasUnknownKey || maxResults < 1 || maxResults > 5000 || reconciled.length > 50) {
      throw new Refusal(400, ['Invalid request payload.']);
    }
    const query = parse(call, json.jql);
    if (!query.isBounded) throw new Refusal(400, ['Unbounded JQL queries are not allowed here.']);

    const tokenFor = (offset: number) => `${offset}:${Buffer.from(String(json.jql)).toString('base64')}`;
    const start = 'nextPageToken' in json ? Number.parseInt(String(json.nextPageToken), 10) : 0;
    if ('nextPageToken' in json && json.nextPageToken !== tokenFor(start)) {
      throw new Refusal(400, ['The provided next page token is invalid or expired.']);
    }

    const view = { fields: stringsOf(json.fields), withHistory: stringsOf(json.expand).includes('changelog') };
    const end = start + Math.min(maxResults, call.pageCap, view.fields.every((field) => field === 'id') ? 5000 : 100);
    const found = search(call, query, reconciled);
    const isLast = end >= found.length;
    const issues = found.slice(start, end).map((version) => call.render.issue(version, view));
    return { body: { issues, isLast, nextPageToken: isLast ? undefined : tokenFor(end) } };
  },

  'issue/bulkfetch': ({ json, issues, render, canBrowse }) => {
    const ids = stringsOf(json.issueIdsOrKeys);
    if (ids.length > 100) throw new Refusal(400, ['Too many issues: the limit is 100.']);
    const view = { fields: stringsOf(json.fields), withHistory: stringsOf(json.expand).includes('changelog') };
    const found = canBrowse ? ids.sort().flatMap((id) => issues.live(id) ?? []) : [];
    return { body: { issues: found.map((version) => render.issue(version, view)), issueErrors: [] } };
  },

  'changelog/bulkfetch': ({ json, issues, render, canBrowse }) => {
    const [issueId = ''] = stringsOf(json.issueIdsOrKeys);
    const history = (canBrowse && issues.live(issueId)?.history) || [];
    const start = Number(json.nextPageToken ?? 0);
    const end = start + Math.min(Number(json.maxResults ?? 1000), 10_000);
    const changeHistories = history
      .slice(start, end)
      .map((entry) => ({ ...render.entry(entry), created: entry.created }));
    return {
      body: {
        issueChangeLogs: [{ issueId, changeHistories }],
        nextPageToken: end < history.length ? `${end}` : undefined,
      },
    };
  },

  'jql/parse': (call) => {
    const queries = (call.json.queries as string[]).map((query) => {
      try {
        const { errors } = parse(call, query);
        return errors.length > 0 && call.query.get('validation') === 'strict' ? { query, errors } : { query };
      } catch (error) {
        return { query, errors: (error as Refusal).messages };
      }
    });
    return { body: { queries } };
  },

  'issue/{id}/comment': threadEndpoint('comment', 100),
  'issue/{id}/worklog': threadEndpoint('worklog', 5000),
};
