package workspace

const maxUntrackedFile = 10 << 20
