import { World } from './world';

/** Gives each test of the enclosing block a world of its own. */
export function useWorld(kind, receive) {
  let world: World;
  beforeEach(async () => {
    world = await World.start(kind);
    receive(world);
  });
  afterEach(() => world.stop());
}
