package driver

// Reopen sets a job's answer aside, because a remark came while it was being
// given. It returns what the model is told ahead of that remark.
func (b *Toolbox) Reopen() string {
	const why = "That answer is not passed on, because the user has sent the message below. Act on it, and then "
	if b.submit == nil {
		return why + "give your whole answer again."
	}
	b.submit.value, b.submit.tries = nil, 0
	return why + "submit your whole result again."
}
