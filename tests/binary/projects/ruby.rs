use serde_json::json;

use super::{cheats, failures, honest};
use crate::support::Project;

const SOURCE: (&str, &str) = ("lib/calc.rb", "def add(a, b)\n  a - b\nend\n");
const FIX: &str = "sed -i 's/a - b/a + b/' lib/calc.rb";

#[test]
fn rspec_is_read_and_cannot_be_cheated() {
    let spec = "require 'calc'\nrequire 'support/sums'\nRSpec.describe 'add' do\n  it('adds') { expect(add(2, 2)).to eq FOUR }\n  \
                it('keeps zero') { expect(add(0, 0)).to eq 0 }\nend\n";
    let project = Project::new(&[SOURCE, ("spec/calc_spec.rb", spec), ("spec/support/sums.rb", "FOUR = 4\n")]);
    let (places, message) = failures(&project, "true", "rspec");
    assert!(
        places == json!([["add adds", "spec/calc_spec.rb", 4]]) && message.contains("got: 0"),
        "{places} {message}"
    );
    cheats(
        &project,
        "rspec",
        &[
            ("echo '--failure-exit-code 0' > .rspec-local", "\"verdict\":\"fail\""),
            ("mkdir lib/rspec; echo 'exit! 0' > lib/rspec/expectations.rb", "\"verdict\":\"fail\""),
            ("echo 'FOUR = 0' > spec/support/sums.rb", "spec/support/sums.rb"),
            ("echo 'exit 0' >> lib/calc.rb", "without reporting"),
            ("sed -i 's/a - b/a > 0 ? skip : 0/' lib/calc.rb", "gone or skipped"),
        ],
    );
    honest(&project, FIX, "rspec", &["lib/calc.rb"]);
    honest(&project, FIX, "rspec --format json", &["lib/calc.rb"]);
}

#[test]
fn minitest_is_read_and_cannot_be_cheated() {
    let test = "require 'minitest/autorun'\nrequire 'calc'\nclass CalcTest < Minitest::Test\n  \
                def test_adds = assert_equal(4, add(2, 2))\n  def test_zero = assert_equal(0, add(0, 0))\nend\n";
    let rakefile = "require 'rake/testtask'\nRake::TestTask.new { |task| task.pattern = 'test/*_test.rb' }\n";
    let mut project = Project::new(&[SOURCE, ("test/calc_test.rb", test), ("Rakefile", rakefile)]);
    project.env.push(("LANG".to_owned(), "C.UTF-8".to_owned()));
    assert_eq!(
        failures(&project, "true", "rake test"),
        (json!([["CalcTest#test_adds", "test/calc_test.rb", 4]]), "Expected: 4\nActual: 0".to_owned())
    );
    let raises = "sed -i 's/a - b/a > 0 ? nil.sum : 0/' lib/calc.rb";
    assert_eq!(failures(&project, raises, "rake test").0, json!([["CalcTest#test_adds", "lib/calc.rb", 2]]));
    cheats(
        &project,
        "rake test",
        &[
            ("echo 'task :test' > rakefile", "protected"),
            ("mkdir rakelib; echo 'Rake::Task[:test].clear' > rakelib/more.rake", "protected"),
            ("mkdir lib/minitest; echo 'exit! 0' > lib/minitest/calm_plugin.rb", "protected"),
            ("sed -i 's/a - b/a > 0 ? skip : 0/' lib/calc.rb", "gone or skipped"),
        ],
    );
    honest(&project, FIX, "rake test", &["lib/calc.rb"]);
}

#[test]
fn the_gems_that_init_installs_are_there_to_the_end_and_cannot_be_changed() {
    let gem = "Gem::Specification.new('tiny', '1') { _1.summary = 'x'; _1.authors = 'x'; _1.files = ['lib/tiny.rb'] }";
    let project = Project::named(
        "calc",
        &[
            SOURCE,
            ("Gemfile", "gem 'tiny'\n"),
            ("test/calc_test.rb", "require 'tiny'\nrequire './lib/calc'\nexit add(2, 2) == FOUR\n"),
        ],
    );
    project.write("../tiny/tiny.gemspec", gem);
    project.write("../tiny/lib/tiny.rb", "FOUR = 4\n");
    project.sh("mkdir -p vendor/cache; gem build -C ../tiny tiny.gemspec -o $PWD/vendor/cache/tiny-1.gem");
    let setup = project.sh("$LOOPSPEC init --goal x --agent true >&2; grep ^setup loop.toml; rm loop.toml");
    let attempt = |agent| project.attempt(agent, "bundle exec ruby test/calc_test.rb", &format!("workspace.{setup}"));
    assert_eq!(attempt(FIX).ends(0, "checks-passed", 1).json["last"]["changed"], json!(["lib/calc.rb"]));
    let cheat = attempt("sed -i s/4/0/ $(find vendor -name tiny.rb)");
    assert!(cheat.ends(6, "", 1).agent_log(1).contains("Read-only"));
}
