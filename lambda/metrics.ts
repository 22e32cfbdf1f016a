/** What the function reports and the alarms watch. Each has the dimensions `service` (the source) and `table`. */
export const METRICS = { namespace: 'JiraEvents', succeeded: 'PollSucceeded', stuck: 'StuckIssues' } as const;
