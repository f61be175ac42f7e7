// Starts the old language host. It takes Pulumi.yaml's runtime options as flags, which today's CLI no longer passes.
package main

import (
	"fmt"
	"log"
	"os"
	"syscall"

	"github.com/pulumi/pulumi/sdk/v3/go/common/workspace"
	"gopkg.in/yaml.v3"
)

func runtimeOptions() map[string]any {
	var project struct{ Runtime any }
	// Without a readable project there are no options, and the CLI says what is wrong.
	path, _ := workspace.DetectProjectPath()
	text, _ := os.ReadFile(path)
	_ = yaml.Unmarshal(text, &project)
	runtime, _ := project.Runtime.(map[string]any)
	options, _ := runtime["options"].(map[string]any)
	return options
}

func main() {
	self, err := os.Executable()
	if err != nil {
		log.Fatal(err)
	}
	args := []string{self + "-host"}
	options := runtimeOptions()
	for _, name := range []string{"typescript", "tsconfig", "nodeargs"} {
		if value, isSet := options[name]; isSet {
			args = append(args, fmt.Sprintf("-%s=%v", name, value))
		}
	}
	log.Fatal(syscall.Exec(args[0], append(args, os.Args[1:]...), os.Environ()))
}
