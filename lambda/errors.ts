/** A failure whose message names the cause and the remedy, and so needs no stack trace. */
export class JiraEventsError extends Error {
  override name = 'JiraEventsError';

  constructor(problem: string, remedy: string, options?: ErrorOptions) {
    super(`${problem.replace(/[.\s]*$/, '')}. ${remedy}`, options);
  }
}

export class ConfigError extends JiraEventsError {
  override name = 'ConfigError';
}

export class CredentialsError extends JiraEventsError {
  override name = 'CredentialsError';
}

export class QueryError extends JiraEventsError {
  override name = 'QueryError';

  constructor(messages: readonly string[]) {
    super(
      `Jira refuses the query: ${messages.join(' ')}`,
      "Correct `jql` or `project`, or restore the account's access to what they name; `jira-events check` tries it.",
    );
  }
}

export class IncompleteListingError extends JiraEventsError {
  override name = 'IncompleteListingError';

  constructor(reason: string) {
    super(`Jira's search result is incomplete: ${reason}`, 'If this lasts, narrow or correct the query.');
  }
}

export class SiteChangedError extends JiraEventsError {
  override name = 'SiteChangedError';

  constructor(source: string, stored: string, current: string) {
    super(
      `The stored issues are from ${stored}, but the site is now ${current}`,
      `Correct \`url\`, or run \`jira-events resync ${source}\` to let the old issues go and start afresh.`,
    );
  }
}

/** Jira or AWS is down or misbehaving, through no fault of the configuration. */
export class UnavailableError extends JiraEventsError {
  override name = 'UnavailableError';
}

export class RateLimitedError extends JiraEventsError {
  override name = 'RateLimitedError';

  constructor(until: number) {
    super(
      `Jira's rate limit asks for no requests before ${new Date(until).toISOString()}`,
      'Polls resume then and catch up. If this recurs, raise `poll_interval`.',
    );
  }
}

export class OutOfTimeError extends JiraEventsError {
  override name = 'OutOfTimeError';

  constructor() {
    super('The poll ran out of time', 'If this lasts, check that Jira and the bus are well, or narrow the query.');
  }
}

export class TooLargeError extends JiraEventsError {
  override name = 'TooLargeError';

  constructor(limitBytes: number) {
    super(
      `Jira's answer is too large: the limit for an issue with its history is ${limitBytes / 1e6} MB`,
      'Shorten the issue, or leave it out of the query.',
    );
  }
}

const NOT_ONE_ISSUES_FAULT = [CredentialsError, QueryError, RateLimitedError, OutOfTimeError, TooLargeError];

/** The one place that decides whether a failure while handling an issue stays with that issue. */
export function blameOnIssue(error: unknown): Error {
  if (!(error instanceof Error) || NOT_ONE_ISSUES_FAULT.some((kind) => error instanceof kind)) throw error;
  return error;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** For `.catch()` on an AWS call: says which call failed and what to do about it. */
export function awsFailure(action: string, remedy: string): (cause: Error) => never {
  return (cause) => {
    throw new UnavailableError(`Could not ${action} (${cause.name}: ${cause.message})`, remedy, { cause });
  };
}
