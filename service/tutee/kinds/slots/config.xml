<View className="tutee-slots">
  <Style>
    .tutee-keys { position: sticky; top: 0; z-index: 5; background: var(--color-neutral-background, white); }
    .tutee-doc .lsf-richtext__container { line-height: 28px; white-space: pre-wrap; }

    /* The resize handles are area elements, which Chromium otherwise hides. */
    .tutee-doc .htx-highlight area { display: inline; }

    /* Shorten the text in the Regions list so that the scores stay in view. */
    .lsf-outliner-item__text { max-width: 110px; overflow: hidden; text-overflow: ellipsis; }
  </Style>
  <View className="tutee-keys">
    <Labels name="slots" toName="text" smart="false">
      <!-- labels -->
    </Labels>
  </View>
  <Header style="font-size: 13px; line-height: 18px; font-weight: 400; opacity: .75; margin: 10px 0 6px"
          value="Add: press a slot's key, drag over the words. Rename: click a span, press a key. Remove: click a span, Backspace. Esc deselects."/>
  <View className="tutee-doc">
    <Text name="text" value="$text" granularity="word" showLabels="true"/>
  </View>
</View>
