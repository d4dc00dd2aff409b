// An example has a package.json of its own, so it finds the package only as a user's code does: in node_modules.
import { symlink } from 'node:fs/promises';

await symlink('..', new URL('../../node_modules/temporal-saga', import.meta.url)).catch((error) => {
  if (error.code !== 'EEXIST') throw error;
});
