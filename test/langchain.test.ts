import { Document } from '@langchain/core/documents';
import { StringOutputParser } from '@langchain/core/output_parsers';
import { PromptTemplate } from '@langchain/core/prompts';
import { RunnableSequence } from '@langchain/core/runnables';
import { FakeLLM } from '@langchain/core/utils/testing';
import { describe, expect, it } from 'vitest';
import { BisonRetriever } from '../dist/src/langchain.js';
import { catalogue, filled, ids, KEYWORD, open } from './support/helpers.js';

describe('the LangChain retriever', () => {
  it("gives the collection's hits as documents, in a chain, with callbacks", async () => {
    const collection = await filled(catalogue());
    const retrieved = [];
    const callbacks = [{ handleRetrieverEnd: (documents) => retrieved.push(documents), awaitHandlers: true }];
    const retriever = new BisonRetriever({
      collection,
      k: 2,
      filter: { price: { lt: 100 } },
      contentFields: ['Title'],
      callbacks,
    });
    const chain = RunnableSequence.from([
      { context: retriever.pipe((documents) => documents[0].pageContent) },
      PromptTemplate.fromTemplate('Recommend: {context}'),
      new FakeLLM({}),
      new StringOutputParser(),
    ]);
    expect(await chain.invoke('what helps with "cold hands"?')).toBe('Recommend: Hearth Mittens');
    const [documents] = retrieved;
    expect(documents.map(({ id }) => id)).toEqual(
      await ids(collection, 'what helps with "cold hands"?', { k: 2, filter: { price: { lt: 100 } }, phrases: false }),
    );
    expect(documents[0]).toBeInstanceOf(Document);
    const { title: _, ...rest } = catalogue().find(({ id }) => id === 'GL-088');
    expect(documents[0].metadata).toEqual({ ...rest, score: expect.any(Number) });
  });

  it('takes ids beside the documents, and refuses what would lose text', async () => {
    const collection = await open(KEYWORD);
    const retriever = new BisonRetriever({ collection });
    for (const pageContent of ['old', 'new'])
      await retriever.addDocuments([new Document({ pageContent })], { ids: ['a'] });
    await expect(retriever.addDocuments(['a note'] as any)).rejects.toThrow(/documents\.0 cannot be "a note"/);
    await expect(retriever.addDocuments([{ text: 'a note' }] as any)).rejects.toThrow(/pageContent/);
    expect([(await collection.info()).documents, (await collection.get('a')).text]).toEqual([1, 'new']);
    await expect(new BisonRetriever({ collection, contentFields: ['txet'] }).invoke('new')).rejects.toThrow(/"txet"/);
    expect(() => new BisonRetriever({ collection: './notes' as any })).toThrow(/Collection\.open/);
  });

  it('gives back the documents that it was given, and doubles none', async () => {
    const collection = await open(KEYWORD);
    const retriever = new BisonRetriever({ collection });
    const given = [
      new Document({ pageContent: 'Tents\n\nneed pegs', metadata: { source: 'a.md', loc: { line: 3 } } }),
      new Document({ id: 'b', pageContent: 'Stoves need gas' }),
    ];
    const [id] = await retriever.addDocuments([...given, given[0]]);
    await retriever.addDocuments(given);
    expect((await collection.info()).documents).toBe(2);
    expect(await retriever.batch(['pegs', 'gas'])).toMatchObject([[{ ...given[0], id }], [given[1]]]);
    expect(await new BisonRetriever({ collection, filter: { 'metadata.source': 'a.md' } }).invoke('need')).toHaveLength(
      1,
    );
  });
});
