import { Fields } from '../changes/fields';
import { blameOnIssue } from '../errors';
import type { Api } from '../jira/api';
import { listFields } from '../jira/site';
import type { Log } from '../ports';
import type { Settings } from '../settings';

/** The site's fields, kept between polls. */
export class Catalog {
  /** Ids that a refresh was already spent on. */
  private readonly sought = new Set<string>();
  private readAt = Date.now();

  private constructor(
    private readonly settings: Settings,
    private readonly log: Log,
    public fields: Fields,
  ) {}

  static async read(api: Api, settings: Settings, log: Log): Promise<Catalog> {
    return new Catalog(settings, log, new Fields(await listFields(api), settings.ignoredFields));
  }

  async refreshIfDue(api: Api): Promise<void> {
    if (Date.now() - this.readAt < this.settings.fieldDiscoveryInterval) return;
    this.sought.clear();
    await this.refresh(api);
  }

  /** Refreshes once for a field that it does not know, and tells whether it did. */
  async discover(api: Api, ids: readonly string[]): Promise<boolean> {
    const unknown = ids.filter((id) => !this.fields.has(id) && !this.sought.has(id));
    if (unknown.length === 0) return false;
    await this.refresh(api);
    for (const id of unknown) this.sought.add(id);
    return true;
  }

  /** Names that are out of date are no reason to hold back events. */
  private async refresh(api: Api): Promise<void> {
    try {
      this.fields = new Fields(await listFields(api), this.settings.ignoredFields);
      this.readAt = Date.now();
    } catch (error) {
      this.log.warn('Could not refresh the field names', { reason: blameOnIssue(error).message });
    }
  }
}
