import { render, type VNode } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { phrasePattern } from '../../src/analysis/viewer/phrase.ts';
import { Scoreboard } from './board.tsx';
import { Compare } from './compare.tsx';
import { Phrase } from './found.tsx';
import { useKeys } from './hooks.ts';
import { notePlace } from './place.ts';
import { Rollout } from './rollout.tsx';
import { link, type Route, useRoute } from './route.ts';
import { Run } from './run.tsx';
import { Runs } from './runs.tsx';
import { SideBySide } from './side-by-side.tsx';

const KEYS = [
  ['j k', 'Next and previous row, rollout or task'],
  ['Enter', 'Open the row'],
  ['Esc', 'Go up a level'],
  ['/', 'Search'],
  ['[ ]', 'Previous and next page'],
  ['← →', 'Previous and next turn'],
  ['r w', 'Mark the verdict right or wrong'],
  ['1 9', 'Choose the verdict to mark'],
  ['m', 'Raw text, or typeset'],
  ['t', 'Light or dark'],
  ['?', 'These keys'],
] as const;

/** The system's theme, until the user picks the other with the function that this gives. */
function useTheme(): () => void {
  const [picked, setPicked] = useState(() => localStorage.getItem('theme'));
  useLayoutEffect(() => {
    if (!picked) return;
    document.documentElement.dataset.theme = picked;
    localStorage.setItem('theme', picked);
  }, [picked]);
  return () => {
    const dark = picked ? picked === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
    setPicked(dark ? 'light' : 'dark');
  };
}

function View({ path, query }: Route): VNode {
  const [view, first, second, a, b] = path;
  if (view === 'run' && first && second) return <Rollout key={first} run={first} name={second} query={query} />;
  if (view === 'run' && first) return <Run key={first} id={first} query={query} />;
  if (view === 'board') return <Scoreboard query={query} />;
  if (view !== 'compare' || !first || !second) return <Runs path={path} query={query} />;
  if (a && b) return <SideBySide key={`${first} ${second}`} a={first} b={second} tasks={{ a, b }} query={query} />;
  return <Compare key={path.join()} a={first} b={second} query={query} />;
}

function App(): VNode {
  const route = useRoute();
  const help = useRef<HTMLDialogElement>(null);
  const toggleTheme = useTheme();
  const showHelp = (): void => help.current?.showModal();
  useKeys({ t: toggleTheme, '?': showHelp });
  const text = route.query.get('q');
  const phrase = useMemo(() => phrasePattern(text), [text]);
  useLayoutEffect(() => void scrollTo(0, 0), [route.path.join('/')]);
  return (
    <>
      <header class="top">
        <a class="brand" href={link(['runs'])}>
          ng <span>view</span>
        </a>
        <button type="button" class="quiet" onClick={showHelp}>
          Keys
        </button>
        <button type="button" class="quiet" onClick={toggleTheme}>
          Theme
        </button>
      </header>
      <main>
        <Phrase.Provider value={phrase}>
          <View {...route} />
        </Phrase.Provider>
      </main>
      <dialog ref={help} aria-label="Keys">
        <h2>Keys</h2>
        <dl class="facts">
          {KEYS.map(([keys, action]) => (
            <div key={keys}>
              <dt>
                {keys.split(' ').map((key) => (
                  <kbd key={key}>{key}</kbd>
                ))}
              </dt>
              <dd>{action}</dd>
            </div>
          ))}
        </dl>
        <button type="button" onClick={() => help.current?.close()}>
          Close
        </button>
      </dialog>
    </>
  );
}

// A list is empty when Back comes to it, so the browser could not find the place again.
history.scrollRestoration = 'manual';
addEventListener('click', notePlace);
render(<App />, document.body.appendChild(document.createElement('div')));
