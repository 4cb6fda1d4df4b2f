/** Draws 54 facelets: the faces U, R, F, D, L and B, each row by row as on the standard net. */
import type { VNode } from 'preact';

type Point = readonly [number, number];

const FACES = [...'URFDLB'];
/** Where each face lies on the net, in faces. */
const NET: readonly Point[] = [
  [1, 0],
  [2, 1],
  [1, 1],
  [1, 2],
  [0, 1],
  [3, 1],
];
const SLANT = Math.sqrt(3) / 2;
/** For U, R and F: the matrix that takes a face's columns and rows to the isometric view. */
const SOLID = [
  [SLANT, 0.5, -SLANT, 0.5, 0, -3],
  [SLANT, -0.5, 0, 1, 0, 0],
  [SLANT, 0.5, 0, 1, -3 * SLANT, -1.5],
];

function Face({
  facelets,
  face,
  transform,
}: {
  readonly facelets: string;
  readonly face: number;
  readonly transform: string;
}): VNode {
  return (
    <g transform={transform}>
      <rect class="body" width="3" height="3" rx="0.1" />
      {[...facelets.slice(face * 9, face * 9 + 9)].map((colour, at) => (
        <rect
          key={at}
          class={`sticker face-${colour}`}
          x={(at % 3) + 0.06}
          y={Math.floor(at / 3) + 0.06}
          width="0.88"
          height="0.88"
          rx="0.13"
        />
      ))}
    </g>
  );
}

export function Net({ facelets }: { readonly facelets: string }): VNode {
  return (
    <svg class="net" viewBox="-0.1 -0.1 12.8 9.6" role="img" aria-label={`The cube unfolded: ${facelets}`}>
      {NET.map(([x, y], face) => (
        <Face key={FACES[face]} facelets={facelets} face={face} transform={`translate(${x * 3.2} ${y * 3.2})`} />
      ))}
    </svg>
  );
}

export function Solid({ facelets }: { readonly facelets: string }): VNode {
  return (
    <svg class="solid" viewBox="-2.8 -3.2 5.6 6.4" role="img" aria-label="The cube's up, front and right faces">
      {SOLID.map((matrix, face) => (
        <Face key={FACES[face]} facelets={facelets} face={face} transform={`matrix(${matrix.join(' ')})`} />
      ))}
    </svg>
  );
}

export const isSolved = (facelets: string): boolean => /^(?:(.)\1{8}){6}$/.test(facelets);
