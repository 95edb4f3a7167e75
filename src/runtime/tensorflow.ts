// The core package has no gradients of its own. The layers package registers them, at a quarter of the whole's size.
import '@tensorflow/tfjs-layers';

export * from '@tensorflow/tfjs-core';
