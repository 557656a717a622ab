# shellcheck shell=bash
# Stands in for a model. Its second try goes too far, and is rolled back.
case $LOOP_ITERATION in
1) sed '/^\/\*/d' style.css ;;
2) sed '/color/d' style.css ;;
3) tr -d ' \n' <style.css ;;
*) sed 's/0px/0/; s/#0000ff/#00f/' style.css ;;
esac >next.css
mv next.css style.css
