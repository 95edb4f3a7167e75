import { it } from 'vitest';
import { survivesKills } from './support/kills.js';

it('keeps every resolved write through 50 kills at random moments', () => survivesKills(50, 1), 170_000);
