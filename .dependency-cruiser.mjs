// The layers of src/, from the top down. A folder imports only from the rows below its own.
const LAYERS = [
  ['cli'],
  ['analysis', 'trainers'],
  ['runs'],
  ['runtime'],
  ['config'],
  ['rewards', 'models'],
  ['sandbox'],
  ['support'],
  ['contract'],
];
const ENTRIES = '^src/(index|run|toolkit|workspace|rewards/(math|code)/index)\\.ts$';

const downwardsOnly = LAYERS.flatMap((row, depth) =>
  row.map((folder) => ({
    name: `${folder}-imports-only-lower-layers`,
    severity: 'error',
    from: { path: `^src/${folder}/` },
    to: {
      path: '^(src|resources_servers|agents|model_servers)/',
      pathNot: `^src/(${[folder, ...LAYERS.slice(depth + 1).flat()].join('|')})/`,
    },
  })),
);

export default {
  forbidden: [
    ...downwardsOnly,
    {
      name: 'every-file-is-in-a-layer',
      severity: 'error',
      from: { path: '^src/', pathNot: [ENTRIES, `^src/(${LAYERS.flat().join('|')})/`] },
      to: {},
    },
    {
      name: 'the-contract-does-no-io',
      severity: 'error',
      from: { path: '^src/contract/' },
      to: { dependencyTypes: ['core'], pathNot: '^(node:)?crypto$' },
    },
    {
      name: 'a-built-in-server-imports-only-the-entries-and-its-own-folder',
      severity: 'error',
      from: { path: '^((?:resources_servers|agents|model_servers)/[^/]+)/' },
      to: { path: '^(src|resources_servers|agents|model_servers)/', pathNot: [ENTRIES, '^$1/'] },
    },
  ],
  // swc reads the source as written, so imports of types and dynamic imports count too.
  options: { parser: 'swc', doNotFollow: { path: 'node_modules' } },
};
