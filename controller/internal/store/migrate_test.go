package store

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/packetflow/packetflow/controller/api"
)

func TestMigratingAgainChangesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	use := func(work func(*Store) error) (file []byte) {
		t.Helper()
		s, err := Open(path)
		if err != nil {
			t.Fatal(err)
		}
		if workErr, closeErr := work(s), s.Close(); workErr != nil || closeErr != nil {
			t.Fatal(workErr, closeErr)
		}
		file, _ = os.ReadFile(path)
		return file
	}
	intact := func(s *Store) error {
		stored, err := s.Jobs("wf_kept00")
		if len(stored) != 1 || stored[0].TaskType != api.SubagentChild {
			t.Errorf("the jobs are %+v", stored)
		}
		return err
	}

	written := use(func(s *Store) error {
		var b Batch
		b.Job(&Job{ID: "job_kept", Run: "wf_kept00", TaskType: api.SubagentChild})
		return s.Write(&b).Wait(t.Context())
	})
	if !bytes.Equal(written, use(intact)) {
		t.Error("opening a current store changed its file")
	}
	// Without its format number, a store goes through every migration again.
	use(func(s *Store) error {
		return s.db.Update(func(tx *bolt.Tx) error { return tx.DeleteBucket(bucketMeta) })
	})
	use(intact)
}
