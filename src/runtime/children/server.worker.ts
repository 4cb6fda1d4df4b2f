/** The main module of a server with `runtime: process`. */
import { answerParent } from './parent.ts';

answerParent();
