import { MINUTE } from './time';

/** What the function reports and the alarms watch. Each has the dimensions `service` (the source) and `table`. */
export const METRICS = { namespace: 'JiraEvents', succeeded: 'PollSucceeded', stuck: 'StuckIssues' } as const;

/** So many bad periods in a row raise an alarm. One failed poll wakes nobody. */
export const ALARM_PERIODS = 3;

/** Long enough to hold a poll, even one that takes the function's whole five minutes. */
export function alarmPeriod(pollInterval: number): number {
  return Math.max(5, Math.ceil(pollInterval / MINUTE)) * MINUTE;
}
