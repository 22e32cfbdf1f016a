import { promisify } from 'node:util';
import { create } from 'dynalite/db';
import { checkTypes, checkValidations } from 'dynalite/validations';
import type { Reply } from '../server';

type Result = { ConsumedCapacity?: { CapacityUnits: number } | { CapacityUnits: number }[] };

/** Dynalite without its HTTP server, which would double the cost of every call, and with a meter. */
export class DynamoDb {
  units = 0;
  private readonly store = create({ createTableMs: 0 });

  async call(operation: string, input: object): Promise<Reply> {
    const name = operation.replace(/^./, (first) => first.toLowerCase());
    const { types, custom } = require(`dynalite/validations/${name}`);
    try {
      const data = checkTypes({ ...input, ReturnConsumedCapacity: 'TOTAL' }, types);
      checkValidations(data, types, custom, this.store);
      const body: Result = await promisify(require(`dynalite/actions/${name}`))(this.store, data);
      // A read that finds nothing still costs a unit.
      for (const { CapacityUnits } of [body.ConsumedCapacity ?? []].flat()) this.units += Math.max(1, CapacityUnits);
      return { body };
    } catch (error) {
      const { statusCode, body } = error as { statusCode?: number; body?: object };
      if (!statusCode) throw error;
      return { status: statusCode, body };
    }
  }
}
