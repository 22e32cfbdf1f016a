export { JiraSource } from './jira-source';
export type { JiraSourceProps, RuleOptions, StatusChangedOptions, TaskUpdatedOptions } from './props';
