import { deflateRawSync, inflateRawSync } from 'node:zlib';
import type { BlobStore } from '../ports';

export const STATE_PREFIX = 'state/';

/** Beside the largest event, this still fits DynamoDB's 400 KB. */
const MAX_INLINE_BYTES = 100_000;

/** Compressed JSON: the bytes themselves or, when they are too many for an item, the key of the blob that has them. */
export type Packed = Uint8Array | string;

/**
 * A blob never overwrites the one that it `replaces`, which must stay valid until the new item is written. Two keys
 * take turns, so a retry overwrites whatever a crash left behind.
 */
export async function pack(value: unknown, blobs: BlobStore, name: string, replaces?: Packed): Promise<Packed> {
  // A copy, since zlib returns a view that pins a 16 KB buffer.
  const bytes = new Uint8Array(deflateRawSync(JSON.stringify(value)));
  if (bytes.length <= MAX_INLINE_BYTES) return bytes;
  const key = `${STATE_PREFIX}${name}.${blobKeyOf(replaces)?.endsWith('.a') ? 'b' : 'a'}`;
  await blobs.put(key, bytes);
  return key;
}

export async function unpack<Value>(packed: Packed, blobs: BlobStore): Promise<Value> {
  return JSON.parse(inflateRawSync(typeof packed === 'string' ? await blobs.get(packed) : packed).toString());
}

export function blobKeyOf(packed: Packed | undefined): string | undefined {
  return typeof packed === 'string' ? packed : undefined;
}
