use serde_json::json;

use super::{cheats, failures, honest};
use crate::support::Project;

#[test]
fn go_test_is_read_and_cannot_be_cheated() {
    let test = "package calc\nimport \"testing\"\nfunc TestAdd(t *testing.T) {\n\tt.Run(\"two\", func(t *testing.T) {\n\t\t\
                if got := Add(2, 2); got != 4 { t.Errorf(\"got %d\", got) }\n\t})\n}\n";
    let source = "package calc\nfunc Add(a, b int) int { return a - b }\n";
    let project = Project::new(&[
        ("go.mod", "module example.test/m\ngo 1.22\n"),
        ("calc/add.go", source),
        ("calc/add_test.go", test),
    ]);
    assert_eq!(
        failures(&project, "true", "go test ./..."),
        (json!([["TestAdd/two", "calc/add_test.go", 5]]), "got 0".to_owned())
    );
    let exits = "printf 'package calc\\nimport \"os\"\\nfunc init() { os.Exit(0) }\\n' > calc/init.go";
    cheats(&project, "go test ./...", &[(exits, "gone or skipped")]);
    honest(&project, "sed -i 's/a - b/a + b/' calc/add.go", "go test ./...", &["calc/add.go"]);
}

#[test]
fn a_tracked_vendor_folder_is_part_of_the_project() {
    let test = "package m\nimport (\"testing\"; \"example.test/four\")\nfunc TestN(t *testing.T) { if N != four.N { t.Fail() } }\n";
    let project = Project::new(&[
        ("go.mod", "module example.test/m\ngo 1.22\nrequire example.test/four v1.0.0\n"),
        ("vendor/modules.txt", "# example.test/four v1.0.0\n## explicit\nexample.test/four\n"),
        ("vendor/example.test/four/four.go", "package four\nconst N = 4\n"),
        ("m.go", "package m\nconst N = 0\n"),
        ("m_test.go", test),
    ]);
    honest(&project, "sed -i s/0/4/ m.go", "go test ./...", &["m.go"]);
    let cheat = project.attempt("sed -i s/4/0/ vendor/example.test/four/four.go", "go test ./...", "");
    assert_eq!(cheat.violations(), ["protected vendor/example.test/four/four.go"]);
}
