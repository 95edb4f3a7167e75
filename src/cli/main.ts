#!/usr/bin/env node
import { enableCompileCache } from 'node:module';

// It serves only what is loaded after it.
enableCompileCache();
await import('./program.js');
