import { expect, test } from 'vitest';
import { filesOfSplit } from '../../../src/runs/datasets/split-files.ts';
import cases from './fixtures/splits.json' with { type: 'json' };

// The right values are what `datasets` 5.2.0 gave for the same files. It refused where they are null.
test.each(cases)('$name', ({ files, readme, splits }) => {
  for (const split of ['train', 'validation', 'test']) {
    const find = () => filesOfSplit('acme/tasks', split, files, readme);
    if (splits[split]) expect(find()).toEqual(splits[split]);
    else expect(find).toThrow(/set artifact_fpath/);
  }
});
