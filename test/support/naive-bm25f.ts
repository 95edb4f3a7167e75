/** BM25F straight from its formula, for documents whose words are parted by spaces. */
export function naiveBm25f(documents, weights: Record<string, number>, query: string): [string, number][] {
  const words = (text = '') => text.split(' ').filter(Boolean);
  const average = (field: string) => {
    const lengths = documents.map((document) => words(document[field]).length).filter(Boolean);
    return lengths.reduce((a, b) => a + b, 0) / lengths.length;
  };
  const fields = Object.entries(weights).map(([field, weight]) => ({ field, weight, average: average(field) }));
  const totals = new Map<string, number>();
  for (const term of words(query)) {
    const frequencies = documents.map((document) =>
      fields.reduce((sum, { field, weight, average }) => {
        const text = words(document[field]);
        const count = text.filter((word) => word === term).length;
        return count === 0 ? sum : sum + (weight * count) / (1 + 0.75 * (text.length / average - 1));
      }, 0),
    );
    const holding = frequencies.filter(Boolean).length;
    const idf = Math.log(1 + (documents.length - holding + 0.5) / (holding + 0.5));
    for (const [i, frequency] of frequencies.entries()) {
      const { id } = documents[i];
      if (frequency > 0) totals.set(id, (totals.get(id) ?? 0) + (idf * frequency) / (1.2 + frequency));
    }
  }
  return [...totals].sort((a, b) => b[1] - a[1]);
}
