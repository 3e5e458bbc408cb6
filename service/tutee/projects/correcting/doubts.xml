
  <Style>
    .tutee-correct { margin-bottom: 8px; padding: 6px 12px; border-left: 4px solid #eab308; background: var(--color-warning-background, #fefce8); }
    .tutee-correct [data-testid="htx-textbox-actions"], .tutee-correct:has([data-testid="htx-textbox-content"]) .tutee-unloaded, .tutee-notice { display: none !important; }
    .tutee-correct :not(.tutee-unloaded *) { margin: 0 !important; padding: 0 !important; min-height: 0 !important; border: 0 !important; background: none !important; font-size: 13px !important; line-height: 18px !important; white-space: pre-wrap; }
  </Style>
  <View className="tutee-correct">
    <!-- This is shown but never saved: nothing meets its visibleWhen, which a TextArea heeds only on saving. -->
    <TextArea name="tutee_doubts" toName="text" maxSubmissions="0" editable="false" smart="false"
              visibleWhen="choice-selected" whenTagName="tutee_doubts"/>
    <View className="tutee-unloaded">
      <Header style="font-size: 13px; line-height: 18px; font-weight: 400; margin: 0"
              value="What is submitted here replaces the file's label. If the task is blank, that label was not loaded: go back, and press Label All Tasks."/>
    </View>
  </View>
