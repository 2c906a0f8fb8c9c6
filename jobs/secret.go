package jobs

// ShortestSecret is the fewest bytes of a value in Env.Secrets. To mask a shorter
// one would garble ordinary text, and the gaps would give it away.
const ShortestSecret = 8
