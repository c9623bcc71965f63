package load

import (
	"fmt"
	"os/exec"
	"time"
)

// Import runs command with the spool's files as further arguments, and returns the CPU time that it took.
func (s *Spool) Import(command *exec.Cmd) (time.Duration, error) {
	const firstExtraFile = 3
	for i := range s.shards {
		if sh := &s.shards[i]; len(sh.requests) > 0 {
			command.Args = append(command.Args, fmt.Sprintf("/dev/fd/%d", firstExtraFile+len(command.ExtraFiles)))
			command.ExtraFiles = append(command.ExtraFiles, sh.file)
		}
	}
	if out, err := command.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("import the load: %w: %.300s", err, out)
	}
	return command.ProcessState.UserTime() + command.ProcessState.SystemTime(), nil
}
