import { CredentialsError } from '../errors';
import { THREAD_FIELDS } from '../issue';
import { isGateway } from '../jira/account';
import type { Api } from '../jira/api';
import { Reader } from '../jira/reader';
import type { Search } from '../jira/search';
import { describeSite, type Site, searchOf, type User, whoAmI } from '../jira/site';
import type { Log } from '../ports';
import { queryOf, type Settings } from '../settings';
import { Catalog } from './catalog';

/** One poll's view of Jira: the site, the account and the query. */
export class Connection {
  readonly query: string;
  readonly search: Search;
  readonly reader: Reader;
  /** Where people open the issues. */
  readonly siteUrl: string;
  private isSiteFresh: boolean;
  private isQueryChecked: boolean;

  private constructor(
    readonly api: Api,
    settings: Settings,
    public site: Site,
    readonly user: User,
    readonly catalog: Catalog,
    isWarm: boolean,
  ) {
    this.query = queryOf(settings);
    this.search = searchOf(site, api);
    const threads = THREAD_FIELDS.filter((field) => !catalog.fields.isIgnored(field));
    this.reader = new Reader(api, this.search, settings.pageSize, threads);
    this.siteUrl = isGateway(settings.url) ? site.baseUrl : settings.url;
    this.isSiteFresh = !isWarm;
    this.isQueryChecked = isWarm;
  }

  /** What the `last` poll learned, if it succeeded, is not asked again. */
  static async open(api: Api, settings: Settings, log: Log, last: Connection | undefined): Promise<Connection> {
    const site = last?.site ?? (await describeSite(api));
    const user = await whoAmI(api);
    await last?.catalog.refreshIfDue(api);
    const catalog = last?.catalog ?? (await Catalog.read(api, settings, log));
    return new Connection(api, settings, site, user, catalog, last !== undefined);
  }

  async currentSite(): Promise<Site> {
    if (!this.isSiteFresh) this.site = await describeSite(this.api);
    this.isSiteFresh = true;
    return this.site;
  }

  /**
   * An expired token and a query gone bad both look like missing issues. Since neither mends itself, passing this
   * proves that what Jira answered before it was true.
   */
  async prove(): Promise<void> {
    if ((await whoAmI(this.api)).id !== this.user.id) {
      throw new CredentialsError("Jira's account changed in the middle of a poll", 'The next poll starts afresh.');
    }
    await this.search.checkQuery(this.query);
    this.isQueryChecked = true;
  }

  /** One clause can go bad while the others go on matching. */
  async checkQueryOnce(): Promise<void> {
    if (!this.isQueryChecked) await this.search.checkQuery(this.query);
    this.isQueryChecked = true;
  }
}
